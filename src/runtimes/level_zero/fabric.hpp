#pragma once

#include <vector>

#include "model/report.hpp"
#include "runtimes/level_zero/api.hpp"

namespace sextant::level_zero {

/// Whether the report has two GPUs that could be linked.
[[nodiscard]] bool may_have_links(const Report& report);

/// Adds the Xe Links between the report's cards. `handles` are those of its views.
void add_direct_links(const Api& api, const std::vector<ze_device_handle_t>& handles, Report& report);

}  // namespace sextant::level_zero
