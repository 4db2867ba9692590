#include "runtimes/runtimes.hpp"

namespace sextant::cpu {
namespace {

std::vector<Driver> find_drivers(const std::string& /*sysroot*/) { return {{"hwloc"}}; }

}  // namespace

constinit const Runtime runtime{"cpu", Ability::measures, find_drivers};

}  // namespace sextant::cpu
