#pragma once

#include "model/report.hpp"

namespace sextant::opencl {

/// The view that a device's answers amount to. It keeps them as its `raw`.
[[nodiscard]] ViewReport translate(Properties answers);

}  // namespace sextant::opencl
