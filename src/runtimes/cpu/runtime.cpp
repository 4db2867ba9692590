#include "runtimes/runtimes.hpp"

namespace sextant::cpu {

constinit const Runtime runtime{"cpu", Ability::measures,
                                [](const std::string&) { return std::vector<Driver>{{"hwloc"}}; }};

}  // namespace sextant::cpu
