#pragma once

// How the kernels divide their work, for both the device's code and the host's.
namespace sextant::cuda {

inline constexpr unsigned block_threads = 256;

inline constexpr unsigned fma_chains = 8;
inline constexpr unsigned fma_blocks_per_sm = 8;

// The 16-byte accesses of each thread.
inline constexpr unsigned read_accesses = 8;
inline constexpr unsigned write_accesses = 1;
inline constexpr unsigned copy_accesses = 1;

}  // namespace sextant::cuda
