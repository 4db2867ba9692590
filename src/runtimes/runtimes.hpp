#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// The caller's half of each runtime: where its drivers are. It loads none. backends.hpp is the worker's half.
namespace sextant {

struct Driver {
  std::string name;
  bool by_default = false;             ///< See Request::by_default.
  std::optional<std::string> problem;  ///< Its registration is unreadable, so there is nothing to probe.
};

struct Runtime {
  std::string_view name;
  std::vector<Driver> (*find_drivers)(const std::string& sysroot);
};

/// In the order of a device's views: the vendors' own runtimes before the portable one.
[[nodiscard]] std::span<const Runtime> runtimes();

namespace level_zero {
[[nodiscard]] std::vector<Driver> find_drivers(const std::string& sysroot);
}

namespace opencl {
[[nodiscard]] std::vector<Driver> find_drivers(const std::string& sysroot);
}

}  // namespace sextant
