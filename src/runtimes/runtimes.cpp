#include "runtimes/runtimes.hpp"

#include <array>

#include "runtimes/cuda/libraries.hpp"

namespace sextant {

std::span<const Runtime> runtimes() {
  static constexpr auto all = std::to_array<Runtime>({
      {"cpu", [](const std::string&) { return std::vector<Driver>{{"hwloc"}}; }},
      {"level_zero", level_zero::find_drivers},
      {"cuda",
       [](const std::string&) {
         return std::vector<Driver>{{cuda::driver_library}, {cuda::nvml_library, true}};
       }},
      {"opencl", opencl::find_drivers},
      {"sycl", [](const std::string&) { return std::vector<Driver>{{"libsycl"}}; }},
  });
  return all;
}

}  // namespace sextant
