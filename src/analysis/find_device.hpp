#pragma once

#include <string>

#include "sextant/machine.hpp"
#include "sextant/result.hpp"

namespace sextant {

/// The device that a selector names, or whose partition or view it names. The errors are those of `select`.
[[nodiscard]] Result<const Device*> find_device(const Machine& machine, const std::string& selector);

}  // namespace sextant
