#pragma once

namespace sextant::cpu {

/// The clock of the calling thread's core right now, timed over some tens of microseconds.
/// An interruption can only make it read low.
[[nodiscard]] double sample_clock_hz();

}  // namespace sextant::cpu
