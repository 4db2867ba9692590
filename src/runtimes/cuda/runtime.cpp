#include "runtimes/cuda/libraries.hpp"
#include "runtimes/runtimes.hpp"

namespace sextant::cuda {
namespace {

std::vector<Driver> find_drivers(const std::string& /*sysroot*/) {
  return {{driver_library}, {nvml_library, true}};
}

}  // namespace

constinit const Runtime runtime{"cuda", Ability::measures, find_drivers};

}  // namespace sextant::cuda
