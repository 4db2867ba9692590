#pragma once

#include <cstddef>
#include <cstdint>

namespace sextant::cpu {

/// The pulls between two tiles of bodies, for one instruction set.
///
/// A tile is a run of groups. A group has `lanes` x, then as many y, z and masses; of sums, x, y and z.
template <class Real>
struct NbodyKernel {
  std::uint32_t lanes = 0;
  std::uint32_t targets = 0;  ///< Held at a time. Tiles are a multiple of this and of `lanes`.
  double scale = 1;           ///< What the sums are still to be multiplied by.
  /// Sets the sums of `a`, and adds to those of `b`.
  void (*meet)(const Real* a, const Real* b, Real* a_sums, Real* b_sums, std::size_t tile,
               Real softening_squared) = nullptr;
};

struct NbodyKernels {
  NbodyKernel<float> fp32;
  NbodyKernel<double> fp64;
};

/// For the widest instruction set that this processor has.
[[nodiscard]] NbodyKernels best_nbody_kernels();

}  // namespace sextant::cpu
