#pragma once

#include <span>

namespace sextant::bench {

struct Summary {
  double median = 0;
  double spread = 0;  ///< The interquartile range over the median.
};

/// `samples` must not be empty.
[[nodiscard]] Summary summarise(std::span<const double> samples);

/// The samples lie within `tolerance` of each other, and the later ones have not drifted from the earlier.
[[nodiscard]] bool is_steady(std::span<const double> samples, double tolerance);

}  // namespace sextant::bench
