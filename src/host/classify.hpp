#pragma once

#include <optional>

#include "sextant/machine.hpp"

namespace sextant::host {

/// Whether a function of this class can be a device. It spares reading more of the thousands that cannot.
[[nodiscard]] bool may_be_device(std::uint32_t class_code);

/// Empty for what is no compute device or NIC: bridges, disks, console chips, crypto engines.
[[nodiscard]] std::optional<DeviceKind> classify(const PciFunction& function);

/// A switch inside a graphics card, whose inner link says nothing of the slot.
[[nodiscard]] bool is_on_card_bridge(const PciFunction& function);

/// A port that a hypervisor made up, link and all.
[[nodiscard]] bool is_emulated_bridge(const PciFunction& function);

}  // namespace sextant::host
