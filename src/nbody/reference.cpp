#include "nbody/reference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace sextant::nbody {

template <class Wide>
Reference::Sample Reference::sum_for(std::size_t body, std::span<const Body> bodies, Wide softening) {
  const Body& target = bodies[body];
  Wide x = 0;
  Wide y = 0;
  Wide z = 0;
  Wide pulls = 0;
  for (const Body& source : bodies) {
    if (&source == &target) continue;
    const Wide dx = Wide{source.x} - target.x;
    const Wide dy = Wide{source.y} - target.y;
    const Wide dz = Wide{source.z} - target.z;
    const Wide square = dx * dx + dy * dy + dz * dz + softening * softening;
    const Wide strength = source.mass / (square * std::sqrt(square));
    x += dx * strength;
    y += dy * strength;
    z += dz * strength;
    pulls += std::max({std::abs(dx), std::abs(dy), std::abs(dz)}) * strength;
  }
  // Where the pulls cancel, as in the middle of a lattice, no sum is near to nothing in relative terms.
  return {body, x, y, z, std::max<long double>(std::hypot(x, y, z), pulls / 100)};
}

Reference::Reference(std::span<const Body> bodies, double softening, Precision precision, std::size_t count)
    : precision_(precision) {
  count = std::min(std::max<std::size_t>(count, 1), bodies.size());
  for (std::size_t k = 0; k < count; ++k) {
    const std::size_t body = count == 1 ? 0 : k * (bodies.size() - 1) / (count - 1);
    Sample sample = precision == Precision::fp32 ? sum_for<double>(body, bodies, softening) : Sample{};
    // Extreme units take a double's cubes out of its range.
    if (!std::isnormal(sample.scale)) sample = sum_for<long double>(body, bodies, softening);
    samples_.push_back(sample);
  }
}

Accuracy Reference::judge(std::span<const Acceleration> accelerations) const {
  const auto endless = std::ranges::find_if(accelerations, [](const Acceleration& each) {
    return !std::isfinite(each.x) || !std::isfinite(each.y) || !std::isfinite(each.z);
  });
  if (endless != accelerations.end())
    return {.verdict = Error{
                fmt::format("the acceleration of body {} is not finite", endless - accelerations.begin()),
                ErrorCode::check_failed}};

  Accuracy accuracy;
  double squares = 0;
  for (const Sample& sample : samples_) {
    const Acceleration& found = accelerations[sample.body];
    const long double miss = std::hypot(found.x - sample.x, found.y - sample.y, found.z - sample.z);
    const double error = miss == 0 ? 0 : static_cast<double>(std::min(miss / sample.scale, 1e100L));
    squares += error * error / static_cast<double>(samples_.size());
    accuracy.max_relative_error = std::max(accuracy.max_relative_error, error);
  }
  accuracy.rms_relative_error = std::sqrt(squares);
  if (!(accuracy.rms_relative_error <= error_limit(precision_))) {
    accuracy.verdict = Error{fmt::format("the RMS relative error is {:.2g}, past the limit of {:g}{}",
                                         accuracy.rms_relative_error, error_limit(precision_),
                                         precision_ == Precision::fp32
                                             ? "; bodies that are very close for the system's size need fp64"
                                             : ""),
                             ErrorCode::check_failed};
  }
  return accuracy;
}

}  // namespace sextant::nbody
