#pragma once

#include <cstdint>

namespace sextant::os {

/// The memory that this process can take without swapping or passing a limit of its control groups or its
/// own.
[[nodiscard]] std::uint64_t available_memory_bytes();

}  // namespace sextant::os
