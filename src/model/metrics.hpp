#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace sextant {

struct Metric {
  std::string_view name;
  std::string_view unit;
  bool needs_host;  ///< It is about reaching a device from the host, so the CPU's own view does not have it.
};

/// What can be measured, in the order in which it is.
inline constexpr auto metrics = std::to_array<Metric>({
    {"fp32", "op/s", false},
    {"fp64", "op/s", false},
    {"memory_read", "B/s", false},
    {"memory_write", "B/s", false},
    {"memory_copy", "B/s", false},
    {"host_to_device", "B/s", true},
    {"device_to_host", "B/s", true},
    {"launch_latency", "s", true},
});

/// Null for a name that is not among them.
[[nodiscard]] constexpr const Metric* find_metric(std::string_view name) {
  const auto* metric = std::ranges::find(metrics, name, &Metric::name);
  return metric == metrics.end() ? nullptr : metric;
}

}  // namespace sextant
