#pragma once

#include <vector>

#include "model/report.hpp"
#include "runtimes/level_zero/api.hpp"

namespace sextant::level_zero {

/// Times the global counter of each device against the host's clock, all in the same tenth of a second.
/// `devices` are the handles of `views`, in order.
void check_clocks(const Api& api, const std::vector<ze_device_handle_t>& devices,
                  std::vector<ViewReport>& views);

}  // namespace sextant::level_zero
