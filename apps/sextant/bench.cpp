#include <fmt/core.h>

#include <algorithm>
#include <csignal>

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

volatile std::sig_atomic_t stop_asked = 0;

/// The first Ctrl-C, or a batch system's SIGTERM, ends the measuring and keeps what is done. A second kills.
void catch_interruptions() {
  struct sigaction action{};
  action.sa_handler = [](int) { stop_asked = 1; };
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  ::sigaction(SIGINT, &action, nullptr);
  ::sigaction(SIGTERM, &action, nullptr);
}

std::vector<Resource*> resources_in(Machine& machine) {
  std::vector<Resource*> all;
  for (Device& device : machine.devices) std::ranges::copy(resources_of(device), std::back_inserter(all));
  return all;
}

ExitStatus status_of(Machine& machine) {
  ExitStatus status = done;
  for (const Resource* resource : resources_in(machine)) {
    for (const Measurement& measurement : resource->measurements) {
      if (measurement.status == MeasurementStatus::failed) return incomplete;
      if (measurement.status == MeasurementStatus::invalid) status = check_failed;
    }
  }
  return status;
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
        "the snapshot holds no such measurements, and a saved machine cannot be measured: save one with "
        "'sextant bench -o FILE.json'",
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

  MeasureOptions how{.metrics = *metrics, .threads = options.threads};
  how.timeout = std::chrono::duration<double>(options.timeout_seconds);
  how.on_progress = [](const Progress& now) {
    show_progress(fmt::format("[{}/{}] {} {} {}", now.done + 1, now.total, now.device, now.view, now.metric));
  };
  how.cancelled = [] { return stop_asked != 0; };
  catch_interruptions();
  auto measured = measure(*std::move(machine), how);
  show_progress("");
  SEXTANT_TRY(measured);
  if (stop_asked != 0) warn("interrupted; the measurements that were done are kept");
  const ExitStatus status = stop_asked != 0 ? interrupted : status_of(*measured);
  return Answer{*std::move(measured), render::bench_page, status};
}

}  // namespace sextant::cli
