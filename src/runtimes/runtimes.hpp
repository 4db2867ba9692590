#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sextant/device.hpp"

// The caller's half of each runtime: what it can do, and where its drivers are. It loads none, and is defined
// in the runtime.cpp of its folder. backends.hpp is the worker's half.
namespace sextant {

struct Driver {
  std::string name;
  bool by_default = false;             ///< See Request::by_default.
  std::optional<std::string> problem;  ///< Its registration is unreadable, so there is nothing to probe.
};

/// Each takes in those before it.
enum class Ability : std::uint8_t { describes, solves_nbody, measures };

struct Runtime {
  std::string_view name;
  Ability ability;
  std::vector<Driver> (*find_drivers)(const std::string& sysroot);
};

/// In the order of a device's views.
[[nodiscard]] std::span<const Runtime* const> runtimes();

/// One that a saved machine has and this build does not is taken to measure.
[[nodiscard]] Ability ability_of(std::string_view runtime);

/// A view that only describes is no evidence that a job can use its device. So it is never chosen, and it
/// does not satisfy the doctor.
[[nodiscard]] bool runs_kernels(const View& view);

/// The views of a device and of its partitions that run kernels.
[[nodiscard]] std::vector<const View*> kernel_views(const Device& device);

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument names a namespace.
#define SEXTANT_RUNTIME(name)   \
  namespace name {              \
  extern const Runtime runtime; \
  }
#include "runtimes/list.inc"
#undef SEXTANT_RUNTIME

}  // namespace sextant
