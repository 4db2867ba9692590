#include "console.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "interruption.hpp"
#include "model/documents.hpp"
#include "os/cpu_list.hpp"
#include "os/environment.hpp"
#include "os/files.hpp"
#include "os/text.hpp"
#include "render/pages.hpp"

namespace sextant::cli {
namespace {

bool is_terminal(int fd) { return ::isatty(fd) != 0 && os::variable("TERM") != "dumb"; }

/// Nothing can be done about a stderr that takes nothing, and the answer is still to be written.
void to_stderr(const std::string& text) {
  const auto before = std::signal(SIGPIPE, SIG_IGN);
  static_cast<void>(os::write_all(STDERR_FILENO, text));
  std::signal(SIGPIPE, before);
}

/// Empty for stdout.
std::optional<std::string> destination(const Options& options, const Machine& machine) {
  if (!options.output || *options.output == "-") return std::nullopt;
  return with_host_name(*options.output, machine);
}

}  // namespace

std::string with_host_name(std::string path, const Machine& machine) {
  const std::string host = as_file_name(machine.host.name.value_or("unknown"));
  for (std::size_t at = 0; (at = path.find("%h", at)) != std::string::npos; at += host.size())
    path.replace(at, 2, host);
  return path;
}

void warn(const std::string& message) { to_stderr("sextant: " + printable(message) + "\n"); }

void show_progress(const std::string& text) {
  if (is_terminal(STDERR_FILENO)) to_stderr("\r\x1b[K" + printable(text));
}

void show_step(const Progress& now) {
  show_progress(fmt::format("[{}/{}] {} {} {}", now.done + 1, now.total, now.device, now.view, now.metric));
}

void warn_of_cut_threads(const Options& options) {
  if (const std::size_t allowed = os::allowed_cpus().size(); options.threads > allowed)
    warn(fmt::format("--threads is cut to {}, the number of CPUs that this process may use", allowed));
}

ExitStatus print(const std::string& text, ExitStatus status) {
  const Status written = os::write_all(STDOUT_FILENO, text);
  if (written) return status;
  warn("cannot write to stdout: " + written.error().message);
  return bad_usage;
}

ExitStatus complain(const Error& error, bool json, bool starts_a_program) {
  ExitStatus status = bad_usage;
  if (error.code == ErrorCode::no_match || error.code == ErrorCode::check_failed) status = check_failed;
  if (error.code == ErrorCode::failed) status = incomplete;
  if (starts_a_program) status = not_launched;
  warn(error.message);
  return json ? print(error_document(status, error.message), status) : status;
}

Status check_destination(const Options& options, const Machine& machine) {
  const auto path = destination(options, machine);
  return path ? os::check_writable(*path) : Status();
}

void export_with(std::string (*write)(const Machine&), Answer& answer) {
  answer.page = [write](const Machine& shown, const render::Style&) { return write(shown); };
  answer.page_names_faults = false;
}

ExitStatus deliver(const Answer& answer, const Options& options) {
  const auto path = destination(options, answer.machine);
  const bool json = options.json || options.format == "json";
  const bool on_screen = !path && !json && is_terminal(STDOUT_FILENO);
  const render::Style style{.colour = on_screen && os::variable("NO_COLOR").value_or("").empty()};
  const std::string text = json ? answer.document(answer.machine) : answer.page(answer.machine, style);

  ExitStatus status = answer.status;
  auto problems = answer.problems;
  for (const Probe& probe : answer.machine.probes) {
    if (!is_faulty(probe) || options.from || answer.faults_are_findings) continue;
    status = incomplete;
    problems.push_back(render::describe_probe(probe));
  }
  if (!on_screen || !answer.page_names_faults) std::ranges::for_each(problems, warn);
  if (was_interrupted()) {
    warn("interrupted; what was done is kept");
    status = interrupted;
  }
  if (!path) return print(text, status);
  const Status written = os::write_atomically(*path, text);
  if (written) return status;
  if (!answer.is_costly) return complain(written.error(), options.json);
  warn(written.error().message + "; the results follow on stdout");
  return print(text, bad_usage);
}

}  // namespace sextant::cli
