#include "runtimes/backends.hpp"

#include <algorithm>
#include <array>

namespace sextant {

const Backend* find_backend(std::string_view runtime) {
  static constexpr auto backends = std::to_array<Backend>({
      {"cpu", cpu::probe, cpu::open, cpu::open_nbody},
      {"level_zero", level_zero::probe, level_zero::open, level_zero::open_nbody},
      {"cuda", cuda::probe, cuda::open, cuda::open_nbody},
      {"opencl", opencl::probe, opencl::open, opencl::open_nbody},
      {"sycl", sycl::probe, nullptr, sycl::open_nbody},
  });
  const auto* backend = std::ranges::find(backends, runtime, &Backend::runtime);
  return backend == backends.end() ? nullptr : backend;
}

}  // namespace sextant
