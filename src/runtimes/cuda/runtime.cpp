#include "runtimes/cuda/libraries.hpp"
#include "runtimes/runtimes.hpp"

namespace sextant::cuda {

constinit const Runtime runtime{"cuda", Ability::measures, [](const std::string&) {
                                  return std::vector<Driver>{{driver_library}, {nvml_library, true}};
                                }};

}  // namespace sextant::cuda
