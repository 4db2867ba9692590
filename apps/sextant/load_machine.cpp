#include "commands.hpp"
#include "render/pages.hpp"
#include "sextant/discover.hpp"
#include "sextant/select.hpp"
#include "sextant/snapshot.hpp"

namespace sextant::cli {

Result<Machine> load_machine(const Options& options, bool check_clocks) {
  DiscoverOptions live{
      .runtimes = options.runtimes, .sysroot = options.sysroot.value_or(""), .check_clocks = check_clocks};
  live.timeout = std::chrono::duration<double>(options.timeout_seconds);
  auto machine = options.from ? load_snapshot(*options.from) : discover(live);
  if (!machine || options.devices.empty()) return machine;

  auto chosen = select(*machine, options.devices);
  if (chosen) return chosen;
  // The device may be missing because its driver failed.
  Error error = chosen.error();
  for (const Probe& probe : machine->probes) {
    if (is_faulty(probe)) error.message += ". Also, " + render::describe_probe(probe);
  }
  return error;
}

}  // namespace sextant::cli
