#pragma once

// sextant's device description under the names that code written for orrery's SYCL backend uses.

#include "sextant/device_description.hpp"

namespace orrery::backend {

// NOLINTBEGIN(misc-unused-using-decls): these are the header's interface.
using sextant::describe_default_device;
using sextant::DeviceDescription;
using sextant::discover_gpu_device;
using sextant::to_string;
// NOLINTEND(misc-unused-using-decls)

}  // namespace orrery::backend
