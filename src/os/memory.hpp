#pragma once

#include <cstdint>
#include <memory>

namespace sextant::os {

/// The memory that this process can take without swapping or passing a limit of its control groups or its
/// own.
[[nodiscard]] std::uint64_t available_memory_bytes();

/// Ordinary untouched pages, as `malloc` gives for a large request. Null if there are none.
[[nodiscard]] std::shared_ptr<void> map_pages(std::size_t bytes);

}  // namespace sextant::os
