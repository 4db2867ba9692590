#pragma once

#include <string>

#include "sextant/machine.hpp"

// The fabric, for other programs.
namespace sextant::render {

/// A drawing that needs no script, style sheet or font file.
[[nodiscard]] std::string fabric_svg(const Machine& machine);

/// For Graphviz.
[[nodiscard]] std::string fabric_dot(const Machine& machine);

/// For NCCL_TOPO_FILE. It is RCCL's version if the GPUs are AMD's.
[[nodiscard]] std::string nccl_topology(const Machine& machine);

}  // namespace sextant::render
