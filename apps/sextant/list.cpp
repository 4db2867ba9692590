#include "commands.hpp"
#include "os/try.hpp"
#include "render/pages.hpp"

namespace sextant::cli {

Result<Answer> list(const Options& options) {
  auto machine = load_machine(options);
  SEXTANT_TRY(machine);
  return Answer{*std::move(machine), render::list_page};
}

}  // namespace sextant::cli
