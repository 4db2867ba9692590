#include "os/environment.hpp"
#include "os/text.hpp"
#include "runtimes/level_zero/known_drivers.hpp"
#include "runtimes/runtimes.hpp"

namespace sextant::level_zero {
namespace {

std::vector<Driver> find_drivers(const std::string& /*sysroot*/) {
  std::vector<Driver> drivers;
  if (const auto listed = os::variable(drivers_variable)) {
    for (const std::string& name : split(*listed, ",")) drivers.push_back({name});
  } else {
    for (const KnownDriver& known : known_drivers) drivers.push_back({known.name, true});
  }
  return drivers;
}

}  // namespace

constinit const Runtime runtime{"level_zero", Ability::measures, find_drivers};

}  // namespace sextant::level_zero
