#pragma once

#include <span>

#include "sextant/machine.hpp"

namespace sextant::host {

/// A device's address and links, from its function and the bridges above it, nearest first.
[[nodiscard]] Pci links_of(std::span<const PciFunction* const> chain, DeviceKind kind);

}  // namespace sextant::host
