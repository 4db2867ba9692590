#include "runtimes/backends.hpp"

#include <algorithm>
#include <array>

namespace sextant {

const Backend* find_backend(std::string_view runtime) {
  static constexpr auto backends = std::to_array<Backend>({
      {"cpu", cpu::probe, cpu::open},
      {"level_zero", level_zero::probe, nullptr},
      {"cuda", cuda::probe, cuda::open},
      {"opencl", opencl::probe, opencl::open},
  });
  const auto* backend = std::ranges::find(backends, runtime, &Backend::runtime);
  return backend == backends.end() ? nullptr : backend;
}

}  // namespace sextant
