#pragma once

#include <string_view>

// Kernels, built into the worker by cmake/Kernels.cmake. A zero byte follows each.
namespace sextant::embedded {

extern const std::string_view cuda_fatbin;  ///< Empty if the build had no nvcc.
extern const std::string_view cuda_ptx;     ///< Empty if the build had no clang.
extern const std::string_view opencl_source;

}  // namespace sextant::embedded
