#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sextant/nbody.hpp"
#include "sextant/result.hpp"

namespace sextant::cli {

struct Options {
  std::string command = "list";
  bool json = false;
  std::string format;  ///< "text", "json" or one of the command's own, however it was asked for.
  std::optional<std::string> output;
  std::vector<std::string> devices;
  std::optional<std::vector<std::string>> runtimes;
  std::optional<std::string> from;
  std::optional<std::string> sysroot;
  double timeout_seconds = 30;

  bool raw = false;                         // show
  std::vector<std::string> metrics;         // bench
  std::optional<double> sustained_seconds;  // bench
  std::optional<unsigned> threads;          // bench, nbody

  // nbody
  std::optional<unsigned> bodies;
  std::optional<std::uint64_t> seed;
  std::optional<std::string> input;
  std::optional<std::string> accelerations;
  double softening = 0.01;
  Precision precision = build_precision;

  std::optional<std::string> help;  ///< Set when help was asked for.
  bool version = false;
};

[[nodiscard]] Result<Options> parse_options(const std::vector<std::string>& arguments);

/// Whether JSON was asked for, on a command line that could not be parsed.
[[nodiscard]] bool asks_for_json(const std::vector<std::string>& arguments);

}  // namespace sextant::cli
