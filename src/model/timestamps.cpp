#include "sextant/timestamps.hpp"

namespace sextant {

std::uint64_t ticks_between(std::uint64_t start, std::uint64_t end, std::uint32_t valid_bits) noexcept {
  const std::uint64_t mask = valid_bits >= 64 ? UINT64_MAX : (std::uint64_t{1} << valid_bits) - 1;
  return (end - start) & mask;
}

std::optional<std::chrono::nanoseconds> ticks_to_duration(std::uint64_t ticks,
                                                          std::uint64_t frequency_hz) noexcept {
  if (frequency_hz == 0) return std::nullopt;
  const __uint128_t nanoseconds = (__uint128_t{ticks} * 1'000'000'000U + frequency_hz / 2) / frequency_hz;
  if (nanoseconds > INT64_MAX) return std::nullopt;
  return std::chrono::nanoseconds(static_cast<std::int64_t>(nanoseconds));
}

std::optional<std::chrono::nanoseconds> elapsed(const Timer& timer, std::uint64_t start,
                                                std::uint64_t end) noexcept {
  if (timer.valid_bits == 0) return std::nullopt;
  return ticks_to_duration(ticks_between(start, end, timer.valid_bits), timer.frequency_hz);
}

}  // namespace sextant
