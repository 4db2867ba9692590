#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "options.hpp"
#include "render/table.hpp"
#include "sextant/discover.hpp"
#include "sextant/snapshot.hpp"

namespace sextant::cli {

enum ExitStatus : std::uint8_t {
  done = 0,
  check_failed = 1,
  bad_usage = 2,
  incomplete = 3,
  interrupted = 130
};

/// What a command has to say: a machine, for --json, and the page that people get instead.
struct Answer {
  Machine machine;
  std::function<std::string(const Machine&, const render::Style&)> page;
  ExitStatus status = done;
  std::vector<std::string> problems;  ///< The reasons for that status, for when nobody sees the page.
  std::function<std::string(const Machine&)> document = to_json;
  bool page_names_faults = true;

  /// Counts a figure that failed or is invalid against the status.
  void note(MeasurementStatus outcome, std::string problem) {
    if (outcome != MeasurementStatus::failed && outcome != MeasurementStatus::invalid) return;
    status = std::max(status, outcome == MeasurementStatus::failed ? incomplete : check_failed);
    problems.push_back(std::move(problem));
  }
};

[[nodiscard]] Result<Answer> list(const Options& options);
[[nodiscard]] Result<Answer> show(const Options& options);
[[nodiscard]] Result<Answer> bench(const Options& options);
[[nodiscard]] Result<Answer> nbody(const Options& options);
[[nodiscard]] Result<Answer> topo(const Options& options);

[[nodiscard]] WorkerOptions worker_options(const Options& options);

struct Needs {
  bool check_clocks = false;
  bool keep_cpu = false;  ///< Whichever devices are chosen, since it holds the NUMA nodes.
};

/// The live or saved machine that the options name, narrowed to the chosen devices.
[[nodiscard]] Result<Machine> load_machine(const Options& options, Needs needs = {});

}  // namespace sextant::cli
