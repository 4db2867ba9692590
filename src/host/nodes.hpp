#pragma once

#include <string>

#include "sextant/device.hpp"

namespace sextant::host {

/// Fills in a device's kernel driver, nodes and interfaces from its sysfs `directory`, and whether this
/// process may open the nodes. It opens none: that would wake a sleeping GPU.
void read_nodes(const std::string& root, const std::string& directory, Device& device);

}  // namespace sextant::host
