#include "commands.hpp"
#include "os/try.hpp"
#include "render/pages.hpp"

namespace sextant::cli {

Result<Answer> show(const Options& options) {
  auto machine = load_machine(options, {.check_clocks = true});
  SEXTANT_TRY(machine);
  return Answer{*std::move(machine), [raw = options.raw](const Machine& shown, const render::Style& style) {
                  return render::show_page(shown, style, raw);
                }};
}

}  // namespace sextant::cli
