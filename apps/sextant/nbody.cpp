#include "sextant/nbody.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "commands.hpp"
#include "console.hpp"
#include "interruption.hpp"
#include "model/documents.hpp"
#include "os/errors.hpp"
#include "os/files.hpp"
#include "os/text.hpp"
#include "os/try.hpp"
#include "render/pages.hpp"

namespace sextant::cli {
namespace {

constexpr std::size_t usual_bodies = 16384;

Result<BodyRows> bodies_of(const Options& options) {
  if (options.input) return load_bodies(*options.input == "-" ? "/dev/stdin" : *options.input);
  auto sphere = plummer_sphere(options.bodies.value_or(usual_bodies), options.seed.value_or(1));
  SEXTANT_TRY(sphere);
  return BodyRows{*std::move(sphere)};
}

/// The accelerations must not replace another file of this command.
Status check_accelerations_file(const Options& options) {
  if (!options.accelerations) return {};
  const std::string& path = *options.accelerations;
  if (path == "-") return bad_input("--accelerations takes a file's name, since the page goes to stdout");
  const auto resolved = [](const std::string& name) {
    std::error_code ignored;
    return std::filesystem::weakly_canonical(std::filesystem::absolute(name, ignored), ignored);
  };
  for (const auto& other : {options.input, options.output}) {
    if (other && !resolved(path).empty() && resolved(*other) == resolved(path))
      return bad_input("--accelerations would replace " + *other + ": give it a file of its own");
  }
  return os::check_writable(path);
}

Error nothing_ran(const std::vector<NbodyRun>& runs) {
  std::vector<std::string> reasons;
  reasons.reserve(runs.size());
  for (const NbodyRun& run : runs) reasons.push_back(render::describe_run(run));
  return {
      runs.empty() ? "no runtime sees the chosen devices, so none can run the kernel" : join(reasons, "; "),
      ErrorCode::no_match};
}

}  // namespace

Result<Answer> nbody(const Options& options) {
  auto rows = bodies_of(options);
  SEXTANT_TRY(rows);
  SEXTANT_TRY(check_accelerations_file(options));
  auto machine = load_machine(options);
  SEXTANT_TRY(machine);
  SEXTANT_TRY(check_destination(options, *machine));
  warn_of_cut_threads(options);

  const bool wants_one_answer = options.accelerations && options.devices.empty();
  const NbodyOptions how{worker_options(options), options.precision,      options.softening, options.threads,
                         wants_one_answer,        std::move(rows->lines), show_step};
  auto result = run_nbody(*machine, rows->bodies, how);
  show_progress("");
  if (!result && options.input && contains(result.error().message, "line "))
    return Error{*options.input + ": " + result.error().message, result.error().code};
  SEXTANT_TRY(result);
  const auto was_refused = [](const NbodyRun& run) { return run.status == MeasurementStatus::unsupported; };
  if (std::ranges::all_of(result->runs, was_refused) && !was_interrupted()) return nothing_ran(result->runs);

  const std::vector<NbodyRun>& runs = result->runs;
  Answer answer{*std::move(machine),
                [runs, softening = options.softening](const Machine& shown, const render::Style& style) {
                  return render::nbody_page(shown, runs, softening, style);
                }};
  answer.document = [runs, softening = options.softening](const Machine& shown) {
    return nbody_document(shown, runs, softening);
  };
  for (const NbodyRun& run : runs) answer.note(run.status, render::describe_run(run));
  if (!options.accelerations) return answer;
  const Status saved = result->accelerations.empty()
                           ? Error{"no run succeeded, so " + *options.accelerations + " was not written"}
                           : save_accelerations(result->accelerations, *options.accelerations);
  if (!saved) warn(saved.error().message);
  if (!saved && !result->accelerations.empty()) answer.status = bad_usage;
  return answer;
}

}  // namespace sextant::cli
