#pragma once

#include <cmath>
#include <sextant/nbody.hpp>

/// The definition, in long double, sharing no code with the library's own check.
inline std::vector<sextant::Acceleration> direct_sum(std::span<const sextant::Body> bodies,
                                                     double softening_squared) {
  std::vector<sextant::Acceleration> all;
  for (const auto& target : bodies) {
    long double x = 0;
    long double y = 0;
    long double z = 0;
    for (const auto& source : bodies) {
      if (&source == &target) continue;
      const long double dx = static_cast<long double>(source.x) - target.x;
      const long double dy = static_cast<long double>(source.y) - target.y;
      const long double dz = static_cast<long double>(source.z) - target.z;
      const long double squared = dx * dx + dy * dy + dz * dz + softening_squared;
      const long double strength = source.mass / (squared * std::sqrt(squared));
      x += dx * strength;
      y += dy * strength;
      z += dz * strength;
    }
    all.push_back({static_cast<double>(x), static_cast<double>(y), static_cast<double>(z)});
  }
  return all;
}

inline double rms_error(std::span<const sextant::Acceleration> found,
                        std::span<const sextant::Acceleration> right) {
  if (found.size() != right.size()) return HUGE_VAL;
  double sum = 0;
  for (std::size_t i = 0; i < right.size(); ++i) {
    const double error =
        std::hypot(found[i].x - right[i].x, found[i].y - right[i].y, found[i].z - right[i].z);
    if (error != 0) sum += std::pow(error / std::hypot(right[i].x, right[i].y, right[i].z), 2);
  }
  return std::sqrt(sum / static_cast<double>(right.size()));
}
