#include "runtimes/opencl/launch_shapes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "bench/pattern.hpp"
#include "model/access.hpp"

namespace sextant::opencl {
namespace {

using bench::Kernel;

std::size_t native_lanes(const View& view, const char* query) {
  const auto* lanes = find_value<std::uint64_t>(view.raw, query);
  return std::bit_floor(std::clamp<std::uint64_t>(lanes != nullptr ? *lanes : 1, 1, 16));
}

}  // namespace

LaunchShapes::LaunchShapes(const View& view) {
  const std::size_t units = view.compute_units.value_or(1);
  if (view.kind == DeviceKind::cpu) {
    fma_groups_ = 8 * units;
    fp32_lanes_ = native_lanes(view, "CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT");
    fp64_lanes_ = native_lanes(view, "CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE");
    chains_ = 12;
    unrolled_ = 4;
    width_ = 16;
    read_accesses_ = write_accesses_ = 4096;
    return;
  }
  group_ = std::bit_floor(std::min(view.max_work_group_size.value_or(64), 256U));
  // Intel counts vector engines, of which one group fills several.
  fma_groups_ = view.vector_engines ? units : 8 * units;
  // AMD's Instinct cards reach their fp32 peak only on pairs.
  if (view.architecture.value_or("").starts_with("gfx9")) fp32_lanes_ = 2;
}

std::string LaunchShapes::options(Kernel kernel) const {
  if (kernel != Kernel::fma32 && kernel != Kernel::fma64) {
    return fmt::format(
        "-DGROUP={} -DWIDTH={} -DREAD_ACCESSES={} -DWRITE_ACCESSES={} -DSUM_SLOTS={} -DPATTERN_STEP={}U",
        group_, width_, read_accesses_, write_accesses_, bench::sum_slots, bench::pattern_step);
  }
  const char* real = kernel == Kernel::fma32 ? "float" : "double";
  return fmt::format("-DGROUP={} -DREAL={} -DREALS={}{} -DCHAINS={} -DUNROLLED={} -DFMA_STEP={}", group_,
                     real, real, lanes(kernel) > 1 ? std::to_string(lanes(kernel)) : "", chains_, unrolled_,
                     bench::fma_step);
}

std::size_t LaunchShapes::work_items(const bench::Launch& launch) const {
  if (launch.kernel == Kernel::fma32 || launch.kernel == Kernel::fma64) return fma_groups_ * group_;
  return launch.bytes / sizeof(std::uint32_t) / width_ /
         (launch.kernel == Kernel::read ? read_accesses_ : write_accesses_);
}

std::uint64_t LaunchShapes::fma_elements(Kernel kernel) const {
  return fma_groups_ * group_ * chains_ * lanes(kernel);
}

std::size_t LaunchShapes::lanes(Kernel kernel) const {
  return kernel == Kernel::fma32 ? fp32_lanes_ : fp64_lanes_;
}

}  // namespace sextant::opencl
