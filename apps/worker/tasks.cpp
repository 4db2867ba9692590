#include "tasks.hpp"

#include <algorithm>
#include <new>
#include <stdexcept>

#include "bench/benchmarks.hpp"
#include "model/metrics.hpp"
#include "os/cpu_list.hpp"
#include "runtimes/answers.hpp"
#include "runtimes/backends.hpp"
#include "runtimes/cpu/clock.hpp"

namespace sextant::worker {
namespace {

void probe(const Backend& backend, const Request& request, const Send& send) {
  const Publish publish = [&](Report report) {
    report.probe.runtime = request.runtime;
    report.probe.driver = request.driver;
    for (ViewReport& each : report.views) {
      each.view.runtime = request.runtime;
      each.view.driver = request.driver;
    }
    if (report.probe.status == ProbeStatus::ok && report.views.empty() && report.managed.empty()) {
      report.probe.status = ProbeStatus::no_devices;
    }
    drop_nonsense(report);
    send({.report = std::move(report)});
  };
  if (auto report = backend.probe(request, publish)) {
    publish(*std::move(report));
  } else {
    const bool absent = report.error().code == ErrorCode::unsupported;
    publish({.probe = {.status = absent ? ProbeStatus::not_installed : ProbeStatus::failed,
                       .detail = report.error().message}});
  }
}

Opened open(const Backend& backend, const MeasureRequest& request) {
  if (backend.open == nullptr) {
    return Error{"sextant has no kernels for " + request.view.backend.value_or("this runtime"),
                 ErrorCode::unsupported};
  }
  // Before the driver is loaded, so that its threads and its pinned memory stay there too.
  if (!request.cpus.empty() && !os::bind_to(request.cpus)) return Error{"cannot bind to the chosen CPUs"};
  return backend.open(request);
}

Measurement measure_one(const std::string& metric, const bench::Target& target, bool is_cpu,
                        const Send& send) {
  try {
    const auto benchmark = bench::prepare(metric, target);
    if (!benchmark) return bench::without_figure(benchmark.error());
    send({});
    // A CPU's ceiling needs its clock. Its own runtime samples every core; for another, this thread's must
    // do.
    const bool needs_clock = is_cpu && find_metric(metric)->unit == "op/s";
    double clock_hz = 0;
    const auto after_trial = [&] {
      if (needs_clock) clock_hz = std::max(clock_hz, cpu::sample_clock_hz());
      send({});
    };
    // The host's cores and memory are shared with everything else that runs, so they take longer to judge.
    const double budget_seconds = target.shares_host_memory ? 1 : 0.2;
    Measurement measurement = bench::run_benchmark(
        **benchmark,
        {.warm_up_seconds = is_cpu ? 0.3 : 0, .budget_seconds = budget_seconds, .after_trial = after_trial});
    if (needs_clock) measurement.conditions.try_emplace("clock_hz", static_cast<std::uint64_t>(clock_hz));
    return measurement;
  } catch (const std::bad_alloc&) {
    return bench::without_figure({"the host is out of memory"});
  }
}

void measure(const Backend& backend, const MeasureRequest& request, const Send& send) {
  const Opened session = open(backend, request);
  send({});
  const View& view = request.view;
  const bool is_cpu = view.kind == DeviceKind::cpu;
  const bool shares_host_memory = is_cpu || view.integrated.value_or(false);
  const std::uint64_t own_cache = view.cache_bytes.value_or(0);
  const std::uint64_t host_cache = shares_host_memory ? request.host_cache_bytes : 0;
  const std::uint64_t cache_bytes = is_cpu ? std::max(own_cache, host_cache) : own_cache + host_cache;
  for (const std::string& metric : request.metrics) {
    send({.measurement = session
                             ? measure_one(metric, {**session, cache_bytes, shares_host_memory}, is_cpu, send)
                             : bench::without_figure(session.error())});
  }
  // Done is said before the session closes, which can take a driver longer than the measuring did.
  send({.done = true});
}

}  // namespace

void serve(const Request& request, const Send& send) {
  const Backend* backend = find_backend(request.runtime);
  if (backend == nullptr) throw std::invalid_argument("there is no runtime " + request.runtime);
  if (request.measure) {
    measure(*backend, *request.measure, send);
  } else {
    probe(*backend, request, send);
    send({.done = true});
  }
}

}  // namespace sextant::worker
