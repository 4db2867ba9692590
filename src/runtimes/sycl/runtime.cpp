#include "runtimes/runtimes.hpp"

namespace sextant::sycl {

constinit const Runtime runtime{"sycl", Ability::solves_nbody,
                                [](const std::string&) { return std::vector<Driver>{{"libsycl"}}; }};

}  // namespace sextant::sycl
