#pragma once

#include <cstdint>
#include <string>

#include "bench/session.hpp"
#include "sextant/view.hpp"

namespace sextant::opencl {

/// How kernels.cl divides its work on one device.
class LaunchShapes {
 public:
  /// `view` must have its raw answers.
  explicit LaunchShapes(const View& view);

  /// The compiler's options for the program that holds this kernel.
  [[nodiscard]] std::string options(bench::Kernel kernel) const;

  [[nodiscard]] std::size_t group() const { return group_; }
  [[nodiscard]] std::size_t work_items(const bench::Launch& launch) const;
  [[nodiscard]] std::uint64_t fma_elements(bench::Kernel kernel) const;

 private:
  [[nodiscard]] std::size_t lanes(bench::Kernel kernel) const;

  std::size_t group_ = 1;
  std::size_t fma_groups_ = 1;
  std::size_t fp32_lanes_ = 1;
  std::size_t fp64_lanes_ = 1;
  std::size_t chains_ = 8;
  std::size_t unrolled_ = 128;
  std::size_t width_ = 4;  ///< The words of one access.
  std::size_t read_accesses_ = 8;
  std::size_t write_accesses_ = 1;
};

}  // namespace sextant::opencl
