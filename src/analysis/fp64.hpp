#pragma once

#include "sextant/machine.hpp"

namespace sextant {

/// Adds `fp64_support` and, where fp32 was measured too, `fp32_to_fp64_ratio` to each fp64 measurement's
/// conditions.
void judge_fp64(Machine& machine);

}  // namespace sextant
