#include "runtimes/runtimes.hpp"

namespace sextant::sycl {
namespace {

std::vector<Driver> find_drivers(const std::string& /*sysroot*/) { return {{"libsycl"}}; }

}  // namespace

constinit const Runtime runtime{"sycl", Ability::solves_nbody, find_drivers};

}  // namespace sextant::sycl
