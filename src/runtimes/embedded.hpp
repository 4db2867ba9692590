#pragma once

#include <string_view>

// Kernels, built into the worker by cmake/Kernels.cmake.
namespace sextant::embedded {

/// "cuda.fatbin", "cuda.ptx", an OpenCL source such as "nbody.cl", or that name, a space and a compiler's
/// options for its SPIR-V. Empty if the build lacked the compiler. A zero byte follows each.
[[nodiscard]] std::string_view find(std::string_view name);

}  // namespace sextant::embedded
