#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "sextant/config.hpp"

namespace sextant {

/// A device's timestamp counter. `global_timer` and `kernel_timer` in <sextant/machine.hpp> give a view's.
struct Timer {
  std::uint64_t frequency_hz = 0;
  std::uint32_t valid_bits = 64;  ///< The counter wraps to zero at 2^valid_bits.

  friend bool operator==(const Timer&, const Timer&) = default;
};

/// The ticks from `start` to `end` of a counter that wrapped at most once in between.
[[nodiscard]] SEXTANT_API std::uint64_t ticks_between(std::uint64_t start, std::uint64_t end,
                                                      std::uint32_t valid_bits) noexcept;

/// The duration of `ticks`, to the nearest nanosecond, in integer arithmetic throughout.
/// Empty if the frequency is zero or the duration passes 292 years, the range of the result.
[[nodiscard]] SEXTANT_API std::optional<std::chrono::nanoseconds> ticks_to_duration(
    std::uint64_t ticks, std::uint64_t frequency_hz) noexcept;

/// The time between two readings of `timer`. Also empty if the timer has no valid bits.
[[nodiscard]] SEXTANT_API std::optional<std::chrono::nanoseconds> elapsed(const Timer& timer,
                                                                          std::uint64_t start,
                                                                          std::uint64_t end) noexcept;

}  // namespace sextant
