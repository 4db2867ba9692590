#pragma once

#include <string>
#include <vector>

#include "accept/traits.hpp"

// What a fleet keeps of each node.
namespace sextant::accept {

struct FigureName {
  std::string text;
  std::string unit;

  /// From a sample's rate to the figure as it was measured.
  [[nodiscard]] double figure(double rate) const { return unit == "s" ? 1 / rate : rate; }

  friend auto operator<=>(const FigureName&, const FigureName&) = default;
};

/// One figure, in few bytes: there can be millions.
struct Sample {
  const FigureName* name;
  float rate;  ///< The inverse of a latency.
  float spread;
  std::uint32_t slot;
};

struct FleetNode {
  std::string host;
  std::string source;
  const Layout* layout = nullptr;  ///< Null if its file could not be read.
  std::vector<Sample> samples;
  std::vector<Finding> findings;
};

[[nodiscard]] std::vector<FleetFigure> figures_over(const std::vector<const FleetNode*>& nodes);

/// `layouts` has the number of nodes with each.
[[nodiscard]] std::vector<FleetStock> inventory_of(const std::map<Layout, std::size_t>& layouts);

}  // namespace sextant::accept
