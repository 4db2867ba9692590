#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sextant/config.hpp"
#include "sextant/device.hpp"
#include "sextant/timestamps.hpp"

namespace sextant {

struct Host {
  std::optional<std::string> name;
  std::optional<std::string> allowed_cpus;
  std::optional<std::string> sysroot;        ///< Set when the kernel's files were read under another root.
  std::map<std::string, std::string> masks;  ///< The variables that hide, split or renumber devices.

  friend bool operator==(const Host&, const Host&) = default;
};

/// One PCI function as the kernel shows it: a device, or a bridge above one.
struct PciFunction {
  PciAddress address;
  std::optional<PciAddress> parent;  ///< The bridge above it.
  std::optional<std::string> root;   ///< Its root complex: "0000:17".
  std::optional<std::uint32_t> class_code;
  std::optional<std::uint32_t> vendor_id;
  std::optional<std::uint32_t> device_id;
  std::optional<Link> max_link;  ///< Uncorrected; Pci has the card's true links.
  std::optional<Link> current_link;

  friend bool operator==(const PciFunction&, const PciFunction&) = default;
};

struct Fabric {
  std::optional<bool> is_virtual;  ///< A hypervisor made it up, so its bridges say little.
  std::vector<PciFunction> functions;

  friend bool operator==(const Fabric&, const Fabric&) = default;
};

enum class ProbeStatus { ok, not_installed, no_devices, failed, crashed, timed_out };

/// How asking one driver went.
struct Probe {
  std::string runtime;
  std::optional<std::string> driver;
  ProbeStatus status = ProbeStatus::ok;
  std::optional<std::string> detail;
  Properties raw;  ///< Its answers that belong to no view: platforms, driver handles, all of NVML's.

  friend bool operator==(const Probe&, const Probe&) = default;
};

struct Machine {
  Host host;
  std::vector<Device> devices;  ///< By kind, then in PCI order.
  Fabric fabric;
  std::vector<Probe> probes;

  friend bool operator==(const Machine&, const Machine&) = default;
};

/// True when the driver failed, crashed or hung. One that is absent or has no device is normal.
[[nodiscard]] SEXTANT_API bool is_faulty(const Probe& probe) noexcept;

/// The selector of a view: "cuda:0", "level_zero:0.1". Just the runtime if the view has no index.
[[nodiscard]] SEXTANT_API std::string label(const View& view);

/// The counter behind zeDeviceGetGlobalTimestamps and zeCommandListAppendWriteGlobalTimestamp.
[[nodiscard]] SEXTANT_API std::optional<Timer> global_timer(const View& view) noexcept;

/// The counter behind kernel events, which is narrower on many GPUs and absent on NPUs.
[[nodiscard]] SEXTANT_API std::optional<Timer> kernel_timer(const View& view) noexcept;

// Each enumerator's name, as the snapshot spells it.
[[nodiscard]] SEXTANT_API std::string_view to_string(DeviceKind kind) noexcept;
[[nodiscard]] SEXTANT_API std::string_view to_string(JoinedBy evidence) noexcept;
[[nodiscard]] SEXTANT_API std::string_view to_string(NpuSource source) noexcept;
[[nodiscard]] SEXTANT_API std::string_view to_string(ProbeStatus status) noexcept;
[[nodiscard]] SEXTANT_API std::string_view to_string(MeasurementStatus status) noexcept;

}  // namespace sextant
