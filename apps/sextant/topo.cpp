#include "commands.hpp"
#include "model/documents.hpp"
#include "os/try.hpp"
#include "render/exports.hpp"
#include "render/pages.hpp"
#include "sextant/topology.hpp"

namespace sextant::cli {

Result<Answer> topo(const Options& options) {
  auto machine = load_machine(options, {.keep_cpu = true});
  SEXTANT_TRY(machine);
  Answer answer{*std::move(machine), render::topo_page};
  if (options.format == "svg") export_with(render::fabric_svg, answer);
  if (options.format == "dot") export_with(render::fabric_dot, answer);
  if (options.format == "nccl") export_with(render::nccl_topology, answer);
  if (options.format == "json") {
    auto pairs = paths(answer.machine);
    SEXTANT_TRY(pairs);
    answer.document = [pairs = *std::move(pairs)](const Machine& shown) {
      return topology_document(shown, shared_uplinks(shown), pairs);
    };
  }
  return answer;
}

}  // namespace sextant::cli
