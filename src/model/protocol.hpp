#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/report.hpp"
#include "sextant/result.hpp"

// What the library and its workers say to each other. Both come from one build, so none of it is a contract.
namespace sextant {

/// A worker's first line. Raise the number whenever a struct below changes.
[[nodiscard]] std::string greeting();

struct MeasureRequest {
  View view;  ///< Without its raw answers.
  std::vector<std::string> metrics;
  /// Where the worker runs: on a CPU, one for each thread; otherwise those near the device. Empty is
  /// anywhere.
  std::vector<std::uint32_t> cpus;
  std::uint64_t host_cache_bytes = 0;
};

/// A worker's one task: to probe a driver or, with `measure`, to measure one of its views.
struct Request {
  std::string runtime;
  std::string driver;
  /// Looked for by a well-known name rather than registered by anyone, so its absence needs no comment.
  bool by_default = false;
  std::string sysroot;
  bool check_clocks = false;
  std::optional<MeasureRequest> measure;
};

/// One line of a worker's reply. An empty one shows that it is still alive.
struct Message {
  std::optional<Report> report;  ///< Replaces any earlier one.
  std::optional<Measurement> measurement;
  bool done = false;
};

[[nodiscard]] std::string encode(const Request& request);
[[nodiscard]] std::string encode(const Message& message);
[[nodiscard]] Result<Request> decode_request(std::string_view line);
[[nodiscard]] Result<Message> decode_message(std::string_view line);

}  // namespace sextant
