#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "os/descriptor.hpp"

namespace sextant::os {

/// A directory of sysfs, held open so that its many small files cost no walk from the root. One that cannot
/// be opened has nothing in it.
class Directory {
 public:
  explicit Directory(const std::string& path);

  /// The trimmed text of a file of at most a page.
  [[nodiscard]] std::optional<std::string> text(const std::string& name) const;
  [[nodiscard]] std::optional<std::uint32_t> number(const std::string& name, int base = 10) const;

  /// The last step of a symbolic link.
  [[nodiscard]] std::optional<std::string> link_name(const char* name) const;

  /// The names in a directory below it, or in "." itself, sorted.
  [[nodiscard]] std::vector<std::string> list(const std::string& name) const;

 private:
  Descriptor directory_;
};

}  // namespace sextant::os
