#pragma once

#include <array>
#include <string_view>

#include "sextant/nbody.hpp"
#include "sextant/topology.hpp"

namespace sextant {

// Each enumeration's names in JSON, in the order of its enumerators.

using namespace std::string_view_literals;

constexpr auto names_of(DeviceKind /*tag*/) {
  return std::array{"cpu"sv, "gpu"sv, "npu"sv, "accelerator"sv, "nic"sv, "unknown"sv};
}

constexpr auto names_of(FarEnd /*tag*/) { return std::array{"device"sv, "switch"sv, "cpu"sv, "unknown"sv}; }

constexpr auto names_of(Interconnect /*tag*/) {
  return std::array{"NVLink"sv, "xGMI"sv, "Xe Link"sv, "C2C"sv};
}

constexpr auto names_of(PathClass /*tag*/) {
  return std::array{"PIX"sv, "PXB"sv, "PHB"sv, "NODE"sv, "SYS"sv};
}

constexpr auto names_of(Precision /*tag*/) { return std::array{"fp32"sv, "fp64"sv}; }

constexpr auto names_of(JoinedBy /*tag*/) {
  return std::array{"nothing"sv, "cpu_type"sv, "pci_address"sv, "partial_pci_address"sv, "uuid"sv};
}

constexpr auto names_of(NpuSource /*tag*/) {
  return std::array{"extension"sv, "base_properties"sv, "pci_id"sv};
}

constexpr auto names_of(ProbeStatus /*tag*/) {
  return std::array{"ok"sv, "not_installed"sv, "no_devices"sv, "failed"sv, "crashed"sv, "timed_out"sv};
}

constexpr auto names_of(MeasurementStatus /*tag*/) {
  return std::array{"ok"sv, "invalid"sv, "unsupported"sv, "failed"sv};
}

template <class Enum>
constexpr std::string_view name_of(Enum value) noexcept {
  const auto names = names_of(value);
  const auto index = static_cast<std::size_t>(value);
  return index < names.size() ? names[index] : "unknown";
}

}  // namespace sextant
