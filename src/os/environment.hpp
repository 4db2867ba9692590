#pragma once

#include <cstdlib>
#include <optional>
#include <string>

namespace sextant::os {

/// A variable of this process. Set but empty differs from unset.
[[nodiscard]] inline std::optional<std::string> variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr) return std::nullopt;
  return value;
}

}  // namespace sextant::os
