#include <csignal>
#include <exception>
#include <map>

#include "commands.hpp"
#include "console.hpp"
#include "model/documents.hpp"
#include "sextant/config.hpp"

namespace sextant::cli {
namespace {

ExitStatus run(const std::vector<std::string>& arguments) {
  const auto options = parse_options(arguments);
  if (!options) return report(options.error(), asks_for_json(arguments));
  if (const auto& help = options->help)
    return print(options->json ? flat_document({{"help", *help}}) : *help, done);
  if (options->version) {
    const std::string version = library_version;
    return print(options->json ? flat_document({{"version", version}}) : "sextant " + version + "\n", done);
  }
  const std::map<std::string, Result<Answer> (*)(const Options&)> commands{
      {"list", list}, {"show", show}, {"bench", bench}, {"topo", topo}, {"nbody", nbody}};
  const auto answer = commands.at(options->command)(*options);
  return answer ? deliver(*answer, *options) : report(answer.error(), options->json);
}

}  // namespace
}  // namespace sextant::cli

int main(int argc, char** argv) {
  using namespace sextant;
  // An inherited SIG_IGN would hide how workers end, and a file size limit should fail the write, not the
  // process.
  std::signal(SIGCHLD, SIG_DFL);
  std::signal(SIGXFSZ, SIG_IGN);
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  try {
    return cli::run(arguments);
  } catch (const std::bad_alloc&) {
    return cli::report({"out of memory"}, cli::asks_for_json(arguments));
  } catch (const std::exception& error) {
    return cli::report({error.what()}, cli::asks_for_json(arguments));
  }
}
