#include "sextant/measure.hpp"

#include <algorithm>
#include <array>
#include <ctime>

#include "analysis/ceilings.hpp"
#include "discovery/names.hpp"
#include "discovery/worker.hpp"
#include "host/survey.hpp"
#include "model/access.hpp"
#include "model/metrics.hpp"
#include "os/cpu_list.hpp"
#include "os/text.hpp"

namespace sextant {
namespace {

/// One view to measure.
struct Job {
  Resource* resource = nullptr;
  MeasureRequest request;
  std::optional<std::string> refusal;  ///< Why it cannot be.
};

std::string utc_now() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", ::gmtime_r(&now, &parts))};
}

/// A CPU for each thread: one on every core before a second on any, and big cores before small.
std::vector<std::uint32_t> place_threads(const Device& processor, std::size_t threads) {
  const os::CpuList allowed = os::allowed_cpus();
  std::map<std::uint32_t, std::pair<std::size_t, bool>> rank;
  const Cpu cpu = processor.cpu.value_or(Cpu{});
  for (const CpuCore& core : cpu.cores) {
    const auto siblings = os::intersection(os::parse_cpu_list(core.cpus), allowed);
    for (std::size_t i = 0; i < siblings.size(); ++i) rank[siblings[i]] = {i, core.efficiency};
  }
  std::vector<std::uint32_t> cpus = allowed;
  std::ranges::stable_sort(cpus, {}, [&](std::uint32_t each) { return rank[each]; });
  cpus.resize(std::min(cpus.size(), threads));
  return cpus;
}

/// All of the CPU's caches, or zero if a selection left the CPU out.
std::uint64_t host_cache_bytes(const Machine& machine) {
  std::uint64_t total = 0;
  for (const Device& device : machine.devices) {
    if (!device.cpu) continue;
    for (const CpuCache& cache : device.cpu->caches) total += cache.total_bytes;
  }
  return total;
}

Job plan_job(const Machine& machine, const Device& device, const View& view, const MeasureOptions& options) {
  Job job;
  job.request.view = view;
  job.request.view.raw.clear();
  job.request.host_cache_bytes = host_cache_bytes(machine);
  for (const Metric& metric : metrics) {
    const bool applies = device.kind != DeviceKind::npu && (!metric.needs_host || view.runtime != "cpu");
    const bool named = std::ranges::find(options.metrics, metric.name) != options.metrics.end();
    if (named || (options.metrics.empty() && applies)) job.request.metrics.emplace_back(metric.name);
  }
  if (device.kind != DeviceKind::cpu) {
    job.request.cpus = os::intersection(os::parse_cpu_list(device.cpus.value_or("")), os::allowed_cpus());
  } else if (machine.host.sysroot) {
    job.refusal = "the CPU under the sysroot is not the one that would run the kernels";
  } else {
    // A CPU OpenCL driver can be told to use fewer threads than there are.
    job.request.cpus = place_threads(
        device, std::min(options.threads.value_or(UINT32_MAX), view.compute_units.value_or(UINT32_MAX)));
  }
  if (device.kind == DeviceKind::npu)
    job.refusal = "an NPU runs compiled graphs, not kernels, so its peaks are derived";
  return job;
}

std::vector<Job> plan(Machine& machine, const MeasureOptions& options) {
  std::vector<Job> jobs;
  for (Device& device : machine.devices) {
    for (Resource* resource : resources_of(device)) {
      for (const View& view : resource->views) {
        // A card's view measures its sub-devices with it; one without an ordinal is reached through its
        // tiles.
        if (!view.index || (view.sub_index && !device.views.empty())) continue;
        jobs.push_back(plan_job(machine, device, view, options));
        jobs.back().resource = resource;
      }
    }
  }
  return jobs;
}

class Campaign {
 public:
  Campaign(const MeasureOptions& options, std::string worker_path)
      : options_(options), worker_path_(std::move(worker_path)) {}

  void run(std::vector<Job> jobs) {
    for (const Job& job : jobs) progress_.total += job.request.metrics.size();
    for (Job& job : jobs) {
      if (job.refusal) give_up(job, MeasurementStatus::unsupported, *job.refusal);
      while (!job.request.metrics.empty() && !cancelled()) run_worker(job);
    }
  }

 private:
  bool cancelled() {
    stopped_ = stopped_ || (options_.cancelled && options_.cancelled());
    return stopped_;
  }

  void announce(const Job& job) {
    if (!options_.on_progress || job.request.metrics.empty()) return;
    progress_.device = job.resource->id;
    progress_.view = label(job.request.view);
    progress_.metric = job.request.metrics.front();
    options_.on_progress(progress_);
  }

  /// Files the result of the job's next metric.
  void record(Job& job, Measurement measurement) {
    const View& view = job.request.view;
    measurement.metric = job.request.metrics.front();
    measurement.unit = find_metric(measurement.metric)->unit;
    measurement.runtime = view.runtime;
    measurement.view_index = view.index;
    measurement.driver_version = view.driver_version;
    measurement.time = utc_now();
    if (view.kind == DeviceKind::cpu && measurement.value) {
      os::CpuList cpus = job.request.cpus;
      std::ranges::sort(cpus);
      measurement.conditions["cpus"] = os::format_cpu_list(cpus);
      measurement.conditions["threads"] = std::uint64_t{cpus.size()};
    }
    job.resource->measurements.push_back(std::move(measurement));
    job.request.metrics.erase(job.request.metrics.begin());
    ++progress_.done;
  }

  void give_up(Job& job, MeasurementStatus status, const std::string& reason) {
    while (!job.request.metrics.empty()) record(job, {.status = status, .reason = reason});
  }

  /// Runs the job's metrics until they are done or the worker is lost. A loss costs the metric in hand, or
  /// all of them if the device could not even be opened.
  void run_worker(Job& job) {
    const View& view = job.request.view;
    announce(job);
    auto worker = Worker::start(
        worker_path_, {.runtime = view.runtime, .driver = view.driver.value_or(""), .measure = job.request},
        options_.timeout);
    if (!worker) {
      give_up(job, MeasurementStatus::failed, worker.error().message);
      return;
    }
    bool opened = false;
    while (worker->running() && !cancelled()) {
      Worker::wait_for_any({&*worker});
      for (Message& message : worker->poll()) {
        opened = true;
        if (!message.measurement || job.request.metrics.empty()) continue;
        record(job, *std::move(message.measurement));
        announce(job);
      }
    }
    if (stopped_ || job.request.metrics.empty()) return;
    const std::string detail =
        worker->loss().value_or(Worker::Loss{.detail = "its process gave no result"}).detail;
    if (opened) {
      record(job, {.status = MeasurementStatus::failed, .reason = detail});
    } else {
      give_up(job, MeasurementStatus::failed, "while the device was being opened, " + detail);
    }
  }

  const MeasureOptions& options_;
  std::string worker_path_;
  Progress progress_;
  bool stopped_ = false;
};

}  // namespace

Result<Machine> measure(Machine machine, const MeasureOptions& options) {
  const auto chosen = match_names(options.metrics, metric_names(), "metric");
  if (!chosen) return chosen.error();
  if (options.threads == 0U) return Error{"the number of threads must be 1 or more", ErrorCode::bad_input};
  if (!machine.host.sysroot && machine.host.name != host::own_name()) {
    return Error{
        "only this host can be measured, and the machine given is " + machine.host.name.value_or("nameless"),
        ErrorCode::bad_input};
  }
  const auto worker_path = find_worker(options);
  if (!worker_path) return worker_path.error();

  MeasureOptions checked = options;
  checked.metrics = *chosen;
  Campaign(checked, *worker_path).run(plan(machine, checked));
  hold_to_ceilings(machine);
  return machine;
}

std::vector<std::string> metric_names() {
  std::vector<std::string> names;
  names.reserve(metrics.size());
  for (const Metric& metric : metrics) names.emplace_back(metric.name);
  return names;
}

}  // namespace sextant
