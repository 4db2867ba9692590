#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sextant/machine.hpp"

namespace sextant {

/// One reading of an address that a driver gave incompletely or ambiguously.
struct AddressHint {
  PciAddress address;
  bool domain_known = false;
  bool last_resort = false;  ///< It counts only if no device fits the other readings.
};

/// A view, with what its driver said of the device behind it.
struct ViewReport {
  View view;
  std::vector<AddressHint> address_hints;
  bool is_partition = false;
  std::optional<std::uint32_t> parent;  ///< Of a partition: the place of its card's view in the same report.
  /// Which of its device's compute partitions it is, if the kernel or a management library lists any.
  std::optional<std::uint32_t> partition_number;
  std::optional<Link> max_link;
  std::optional<bool> bypasses_pcie;
  std::optional<Npu> npu;
  std::optional<Cpu> cpu;
};

/// What one driver said.
struct Report {
  Probe probe;
  std::optional<std::string> library_path;  ///< Resolved, to tell when one library is registered twice.
  std::vector<ViewReport> views;
  /// From a management library, which gives no views but sees devices whatever the masks.
  std::vector<Device> managed;
  /// Links between the same ends add up. A far end left unknown is looked up by its address.
  std::vector<DirectLink> direct_links;
  /// The version of the driver behind all of this runtime's views, where only its management library knows.
  std::optional<std::string> runtime_driver_version;
};

/// What the kernel said.
struct HostReport {
  Host host;
  Fabric fabric;
  std::vector<Device> devices;
};

}  // namespace sextant
