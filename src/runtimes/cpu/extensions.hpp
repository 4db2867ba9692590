#pragma once

#include <cstdint>

#include "bench/session.hpp"

// The kernels for instructions that Highway does not reach: x86's half precision, byte dot products and AMX.
namespace sextant::cpu {

/// One thread's share of `fma16` or `dot8`.
struct WordKernel {
  const char* instruction = nullptr;
  std::uint32_t words = 0;
  void (*run)(const std::uint32_t* source, std::uint32_t* target, std::uint32_t steps,
              std::uint32_t operand) = nullptr;
};

/// An `unsupported` error if the processor lacks the instructions.
[[nodiscard]] Result<WordKernel> word_kernel(bench::Kernel kernel);

/// One thread's tile. It writes the product if `product` is not null, and the two words of its witness.
struct MatrixKernel {
  bench::MatrixShape shape;
  void (*run)(const std::uint32_t* operands, double* product, std::uint32_t* witness,
              std::uint32_t rounds) = nullptr;
};

/// Also asks the kernel for the process's leave to use the unit.
[[nodiscard]] Result<MatrixKernel> matrix_kernel(bench::Kernel kernel);

}  // namespace sextant::cpu
