#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace sextant {

struct Metric {
  std::string_view name;
  std::string_view unit;
  bool needs_host =
      false;  ///< It is about reaching a device from the host, so the CPU's own view does not have it.
  bool is_basic = false;  ///< A device that lacks it is said to, even if it was not asked for by name.
};

/// What can be measured, in the order in which it is. The matrix units come last, since they leave a GPU hot.
inline constexpr auto metrics = std::to_array<Metric>({
    {"fp32", "op/s", false, true},
    {"fp64", "op/s", false, true},
    {"fp16", "op/s"},
    {"int8", "op/s"},
    {"div_sqrt", "op/s"},
    {"rsqrt", "op/s"},
    {"memory_read", "B/s", false, true},
    {"memory_write", "B/s", false, true},
    {"memory_copy", "B/s", false, true},
    {"cache_l1", "B/s"},
    {"cache_l2", "B/s"},
    {"cache_l3", "B/s"},
    {"local_memory", "B/s"},
    {"memory_latency", "s"},
    {"host_to_device", "B/s", true, true},
    {"device_to_host", "B/s", true, true},
    {"peer", "B/s", true},
    {"launch_latency", "s", true, true},
    {"nbody", "op/s"},
    {"matrix_fp64", "op/s"},
    {"matrix_tf32", "op/s"},
    {"matrix_bf16", "op/s"},
    {"matrix_fp16", "op/s"},
    {"matrix_fp8", "op/s"},
    {"matrix_int8", "op/s"},
});

/// Null for a name that is not among them.
[[nodiscard]] constexpr const Metric* find_metric(std::string_view name) {
  const auto* metric = std::ranges::find(metrics, name, &Metric::name);
  return metric == metrics.end() ? nullptr : metric;
}

}  // namespace sextant
