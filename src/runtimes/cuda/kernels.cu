// bench::Kernel for NVIDIA GPUs. It needs no CUDA header, so that clang can compile it without a toolkit.

#include "runtimes/cuda/launch_shapes.hpp"

#ifndef __NVCC__
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#include <__clang_cuda_builtin_vars.h>
#endif

using namespace sextant::cuda;

namespace {

// As in bench/session.hpp and bench/pattern.hpp. The harness would find a difference in the output.
constexpr unsigned fma_step = 256;
constexpr unsigned sum_slots = 4096;

__device__ unsigned pattern_hash(unsigned index, unsigned seed) {
  const unsigned x = index * 0x9e3779b6U + (seed | 1);
  const unsigned y = (x ^ (x >> 15)) * x;
  return y ^ (y >> 16);
}

struct alignas(16) Words {
  unsigned x, y, z, w;
};

// Streaming accesses: the caches let go of these lines first.

__device__ Words load(const Words* source) {
  Words v{};
  asm volatile("ld.global.cs.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
               : "l"(source));
  return v;
}

__device__ void store(Words* target, Words v) {
  asm volatile("st.global.cs.v4.u32 [%4], {%0, %1, %2, %3};" ::"r"(v.x), "r"(v.y), "r"(v.z), "r"(v.w),
               "l"(target)
               : "memory");
}

/// The first of a thread's accesses. The rest follow a block's width apart.
__device__ unsigned first_access(unsigned accesses) {
  return blockIdx.x * block_threads * accesses + threadIdx.x;
}

__device__ float multiply_add(float x, float a, float b) { return __builtin_fmaf(x, a, b); }
__device__ double multiply_add(double x, double a, double b) { return __builtin_fma(x, a, b); }

template <class Real>
__device__ void run_chains(const Real* source, Real* target, unsigned steps, Real factor, Real addend) {
  const unsigned first = first_access(fma_chains);
  Real x[fma_chains];
#pragma unroll
  for (unsigned chain = 0; chain < fma_chains; ++chain) x[chain] = source[first + chain * block_threads];
  // The loop's own instructions take issue slots from the FMAs, so its body is long.
  constexpr unsigned unrolled = 128;
#pragma unroll 1
  for (unsigned round = steps * (fma_step / unrolled); round != 0; --round) {
#pragma unroll
    for (unsigned i = 0; i < unrolled; ++i) {
#pragma unroll
      for (Real& each : x) each = multiply_add(each, factor, addend);
    }
  }
#pragma unroll
  for (unsigned chain = 0; chain < fma_chains; ++chain) target[first + chain * block_threads] = x[chain];
}

}  // namespace

extern "C" {

__global__ void fma32(const float* source, float* target, unsigned steps, float factor, float addend) {
  run_chains(source, target, steps, factor, addend);
}

__global__ void fma64(const double* source, double* target, unsigned steps, double factor, double addend) {
  run_chains(source, target, steps, factor, addend);
}

// NOLINTNEXTLINE(readability-non-const-parameter): the assembly writes the sums.
__global__ void read_words(const Words* source, unsigned* sums) {
  const unsigned first = first_access(read_accesses);
  Words v[read_accesses];
#pragma unroll
  for (unsigned i = 0; i < read_accesses; ++i) v[i] = load(source + (first + i * block_threads));
  unsigned sum = 0;
#pragma unroll
  for (const Words& each : v) sum += each.x + each.y + each.z + each.w;
#pragma unroll
  for (unsigned distance = 16; distance != 0; distance /= 2) {
    unsigned other;
    asm volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;" : "=r"(other) : "r"(sum), "r"(distance));
    sum += other;
  }
  if (threadIdx.x % 32 == 0) {
    asm volatile("red.global.add.u32 [%0], %1;" ::"l"(sums + first_access(1) / 32 % sum_slots), "r"(sum)
                 : "memory");
  }
}

__global__ void write_words(Words* target, unsigned seed) {
#pragma unroll
  for (unsigned i = 0; i < write_accesses; ++i) {
    const unsigned at = first_access(write_accesses) + i * block_threads;
    unsigned hash[5];
#pragma unroll
    for (unsigned k = 0; k < 5; ++k) hash[k] = pattern_hash(4 * at + k, seed);
    store(target + at, {hash[1] - hash[0], hash[2] - hash[1], hash[3] - hash[2], hash[4] - hash[3]});
  }
}

__global__ void copy_words(const Words* source, Words* target) {
  const unsigned first = first_access(copy_accesses);
  Words v[copy_accesses];
#pragma unroll
  for (unsigned i = 0; i < copy_accesses; ++i) v[i] = load(source + (first + i * block_threads));
#pragma unroll
  for (unsigned i = 0; i < copy_accesses; ++i) store(target + (first + i * block_threads), v[i]);
}

__global__ void count_launch(unsigned* counter) { ++*counter; }

}  // extern "C"
