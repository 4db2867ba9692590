#include "runtimes/runtimes.hpp"

#include <array>

#include "model/access.hpp"

namespace sextant {

std::span<const Runtime* const> runtimes() {
  static constexpr std::array all{
#define SEXTANT_RUNTIME(name) &name::runtime,
#include "runtimes/list.inc"
#undef SEXTANT_RUNTIME
  };
  return all;
}

Ability ability_of(std::string_view runtime) {
  const auto known = std::ranges::find(runtimes(), runtime, &Runtime::name);
  return known == runtimes().end() ? Ability::measures : (*known)->ability;
}

bool runs_kernels(const View& view) { return ability_of(view.runtime) != Ability::describes; }

std::vector<const View*> kernel_views(const Device& device) {
  auto views = all_views(device);
  std::erase_if(views, [](const View* view) { return !runs_kernels(*view); });
  return views;
}

}  // namespace sextant
