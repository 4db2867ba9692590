#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace sextant::host {

/// Names from the system's pci.ids, which is read on first use. A system need not have one.
class PciIds {
 public:
  [[nodiscard]] std::optional<std::string> vendor(std::uint32_t vendor_id);
  [[nodiscard]] std::optional<std::string> device(std::uint32_t vendor_id, std::uint32_t device_id);

 private:
  /// The vendor's line and its devices' lines.
  std::string_view section(std::uint32_t vendor_id);

  std::optional<std::string> text_;
  std::map<std::uint32_t, std::string_view> sections_;
};

}  // namespace sextant::host
