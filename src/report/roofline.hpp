#pragma once

#include <optional>
#include <string>
#include <vector>

#include "render/table.hpp"
#include "sextant/device.hpp"

namespace sextant::report {

/// A kernel, where it stands under the roofs.
struct KernelPoint {
  std::string name;
  double operations_per_byte = 0;
  double operations_per_s = 0;
};

struct Roof {
  std::string metric;
  double rate = 0;
  bool is_measured = false;
  std::string source;  ///< The view and its driver's version, or the ceiling's formula.
};

struct Roofline {
  std::string title;
  // Each kind has the highest first.
  std::vector<Roof> compute;
  std::vector<Roof> memory;
  std::vector<KernelPoint> points;
};

inline constexpr int roofline_height = 540;

/// Each roof is the best figure of any view or, if there is none, the ceiling. Empty without a compute roof.
[[nodiscard]] std::optional<Roofline> roofline_of(const Device& device, const Resource& resource,
                                                  std::vector<KernelPoint> points);

[[nodiscard]] std::string roofline_svg(const Roofline& roofline);

/// The roofs' rates, ridges and sources.
[[nodiscard]] std::string roofline_table(const Roofline& roofline, const render::Style& style);

}  // namespace sextant::report
