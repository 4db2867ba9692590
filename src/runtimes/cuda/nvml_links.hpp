#pragma once

#include <string>
#include <vector>

#include "runtimes/cuda/nvml_api.hpp"
#include "sextant/machine.hpp"

namespace sextant::nvml {

/// A card's working NVLinks and C2C links, one by one. The answers are recorded in `raw`, under `prefix`.
[[nodiscard]] std::vector<DirectLink> direct_links(const Api& api, Handle card, const PciAddress& address,
                                                   const std::string& prefix, Properties& raw);

}  // namespace sextant::nvml
