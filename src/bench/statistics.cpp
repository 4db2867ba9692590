#include "bench/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace sextant::bench {

Summary summarise(std::span<const double> samples) {
  std::vector<double> sorted(samples.begin(), samples.end());
  std::ranges::sort(sorted);
  const auto quantile = [&](double fraction) {
    const double place = fraction * static_cast<double>(sorted.size() - 1);
    const auto below = static_cast<std::size_t>(place);
    return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)],
                     place - std::floor(place));
  };
  const double median = quantile(0.5);
  return {median, (quantile(0.75) - quantile(0.25)) / median};
}

bool is_steady(std::span<const double> samples, double tolerance) {
  const std::size_t third = samples.size() / 3;
  if (third == 0) return false;
  const Summary all = summarise(samples);
  const double drift = summarise(samples.last(third)).median - summarise(samples.first(third)).median;
  return all.spread <= tolerance && std::abs(drift) <= tolerance * all.median;
}

}  // namespace sextant::bench
