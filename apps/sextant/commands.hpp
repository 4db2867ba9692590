#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "options.hpp"
#include "render/table.hpp"
#include "sextant/discover.hpp"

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
};

[[nodiscard]] Result<Answer> list(const Options& options);
[[nodiscard]] Result<Answer> show(const Options& options);
[[nodiscard]] Result<Answer> bench(const Options& options);

[[nodiscard]] WorkerOptions worker_options(const Options& options);

/// The live or saved machine that the options name, narrowed to the chosen devices.
[[nodiscard]] Result<Machine> load_machine(const Options& options, bool check_clocks = false);

}  // namespace sextant::cli
