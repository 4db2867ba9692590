#include <fmt/format.h>

#include <algorithm>

#include "commands.hpp"
#include "console.hpp"
#include "discovery/names.hpp"
#include "model/access.hpp"
#include "os/cpu_list.hpp"
#include "os/try.hpp"
#include "render/pages.hpp"
#include "sextant/measure.hpp"

namespace sextant::cli {
namespace {

std::vector<Resource*> resources_in(Machine& machine) {
  std::vector<Resource*> all;
  for (Device& device : machine.devices) std::ranges::copy(resources_of(device), std::back_inserter(all));
  return all;
}

Answer judged(Machine machine) {
  Answer answer{std::move(machine), render::bench_page};
  for (const Resource* resource : resources_in(answer.machine)) {
    for (const Measurement& each : resource->measurements) {
      if (each.status != MeasurementStatus::failed && each.status != MeasurementStatus::invalid) continue;
      answer.status =
          std::max(answer.status, each.status == MeasurementStatus::failed ? incomplete : check_failed);
      answer.problems.push_back(fmt::format(
          "{} {} through {} is {}: {}", resource->id, each.metric, each.runtime,
          each.status == MeasurementStatus::failed ? "missing" : "invalid", each.reason.value_or("")));
    }
  }
  return answer;
}

Result<Answer> saved_figures(Machine machine, const std::vector<std::string>& metrics) {
  bool any = false;
  for (Resource* resource : resources_in(machine)) {
    std::erase_if(resource->measurements, [&](const Measurement& measurement) {
      return !metrics.empty() && std::ranges::find(metrics, measurement.metric) == metrics.end();
    });
    any = any || !resource->measurements.empty();
  }
  if (!any) {
    return Error{
        "the snapshot holds no such measurements of the chosen devices, and a saved machine cannot be "
        "measured; 'sextant bench -o FILE.json' saves them",
        ErrorCode::no_match};
  }
  return Answer{std::move(machine), render::bench_page};
}

}  // namespace

Result<Answer> bench(const Options& options) {
  const auto metrics = match_names(options.metrics, metric_names(), "metric");
  SEXTANT_TRY(metrics);
  auto machine = load_machine(options);
  SEXTANT_TRY(machine);
  if (options.from) return saved_figures(*std::move(machine), *metrics);
  SEXTANT_TRY(check_destination(options, *machine));
  if (const std::size_t allowed = os::allowed_cpus().size(); options.threads > allowed) {
    warn(fmt::format("--threads is cut to {}, the number of CPUs that this process may use", allowed));
  }

  MeasureOptions how{worker_options(options), *metrics, options.threads};
  how.on_progress = [](const Progress& now) {
    show_progress(fmt::format("[{}/{}] {} {} {}", now.done + 1, now.total, now.device, now.view, now.metric));
  };
  auto measured = measure(*std::move(machine), how);
  show_progress("");
  SEXTANT_TRY(measured);
  return judged(*std::move(measured));
}

}  // namespace sextant::cli
