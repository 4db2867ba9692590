#pragma once

#include "model/report.hpp"

namespace sextant::opencl {

/// The view that a device's answers amount to. It keeps them as its `raw`.
[[nodiscard]] ViewReport translate(Properties answers, bool amd_counts_pairs = true);

}  // namespace sextant::opencl
