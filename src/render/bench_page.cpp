#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/ceilings.hpp"
#include "model/access.hpp"
#include "os/text.hpp"
#include "render/pages.hpp"
#include "render/units.hpp"

namespace sextant::render {
namespace {

std::string view_of(const Resource& resource, const Measurement& measurement) {
  const auto view =
      std::ranges::find_if(resource.views, [&](const View& each) { return was_made_on(measurement, each); });
  return view != resource.views.end() ? label(*view) : measurement.runtime;
}

/// A snapshot may have been edited since its figures were judged.
bool is_credible(const Measurement& measurement) {
  const double value = measurement.value.value_or(0);
  return measurement.status == MeasurementStatus::ok && value > 0 &&
         value <= ceiling_tolerance * measurement.ceiling.value_or(value);
}

std::string percent(std::optional<double> fraction) {
  return fraction ? fmt::format("{:.1f}%", 100 * *fraction) : unknown;
}

std::string conditions_of(const Measurement& measurement) {
  const Properties& conditions = measurement.conditions;
  std::vector<std::string> words;
  if (const auto threads = find_count(conditions, "threads")) {
    words.push_back(fmt::format("{} thread{}", *threads, *threads == 1 ? "" : "s"));
  }
  if (const auto size = find_count(conditions, "bytes")) {
    words.push_back(bytes(*size));
  } else if (const auto* simd = find_value<std::string>(conditions, "simd")) {
    words.push_back(*simd);
  }
  if (const auto* memory = find_value<std::string>(conditions, "memory")) words.push_back(*memory);
  for (const auto& [key, caveat] : {std::pair{"steady", "noisy"}, std::pair{"plateau", "no plateau"}}) {
    if (const auto* holds = find_value<bool>(conditions, key); holds != nullptr && !*holds)
      words.emplace_back(caveat);
  }
  return join(words, ", ");
}

/// A driver's version stands once, above its figures.
std::string drivers_of(const Resource& resource, const Style& style) {
  std::set<std::string> seen;
  std::vector<std::string> drivers;
  for (const Measurement& measurement : resource.measurements) {
    const std::string driver =
        view_of(resource, measurement) + " " + measurement.driver_version.value_or("unknown");
    if (measurement.value && seen.insert(driver).second) drivers.push_back(driver);
  }
  return drivers.empty() ? "" : paragraph("drivers: " + join(drivers, "; "), style, Tone::quiet, 2);
}

/// Metrics that have no figure for the same reason share a line.
std::string reasons_of(const Resource& resource, const Style& style) {
  std::string out;
  const auto& all = resource.measurements;
  for (auto first = all.begin(); first != all.end();) {
    std::vector<std::string> metrics;
    auto next = first;
    for (; next != all.end() && next->status == first->status && next->reason == first->reason &&
           view_of(resource, *next) == view_of(resource, *first);
         ++next) {
      metrics.push_back(next->metric);
    }
    if (first->status != MeasurementStatus::ok) {
      out +=
          paragraph(fmt::format("{} {}: {} ({})", view_of(resource, *first), to_string(first->status),
                                first->reason.value_or("no reason given"), join(metrics, ", ")),
                    style, first->status == MeasurementStatus::unsupported ? Tone::quiet : Tone::warning, 2);
    }
    first = next;
  }
  return out;
}

/// Empty where the device's other parts stand for this one.
std::optional<std::string> why_not_measured(const Device& device, const Resource& resource) {
  if (!resource.measurements.empty() || device.kind == DeviceKind::nic) return std::nullopt;
  if (&resource == &device ? !device.partitions.empty() : !device.measurements.empty()) return std::nullopt;
  if (device.kind == DeviceKind::npu) return "not measured: an NPU's peaks are derived";
  if (device.hidden_by) return "not measured: hidden by " + *device.hidden_by;
  return resource.views.empty() ? "not measured: no runtime sees it" : "not measured";
}

}  // namespace

std::string measurement_table(const Resource& resource, const Style& style) {
  Table table({{"VIEW"},
               {"METRIC"},
               {"MEDIAN", true},
               {"SPREAD", true},
               {"CEILING", true},
               {"SHARE", true},
               {"CONDITIONS"}},
              2);
  for (const Measurement& each : resource.measurements) {
    if (each.status == MeasurementStatus::unsupported) continue;
    // A figure that is known to be wrong is in the snapshot as evidence, but on no page.
    if (!is_credible(each)) {
      table.add({view_of(resource, each), each.metric,
                 each.status == MeasurementStatus::failed ? "failed" : "invalid"},
                Tone::warning);
      continue;
    }
    table.add({view_of(resource, each), each.metric, quantity(*each.value, each.unit), percent(each.spread),
               each.ceiling ? quantity(*each.ceiling, each.unit) : unknown,
               each.ceiling ? percent(*each.value / *each.ceiling) : unknown, conditions_of(each)});
  }
  return table.render(style) + drivers_of(resource, style) + reasons_of(resource, style);
}

std::string ceiling_table(const Resource& resource, const Style& style) {
  Table table({{"METRIC"}, {"CEILING", true}, {"DERIVED FROM"}}, 2);
  for (const Ceiling& ceiling : resource.ceilings)
    table.add({ceiling.metric, quantity(ceiling.value, ceiling.unit), ceiling.basis});
  return table.render(style);
}

std::string bench_page(const Machine& machine, const Style& style) {
  std::vector<std::string> sections;
  for (const Device& device : machine.devices) {
    for (const Resource* resource : resources_of(device)) {
      const auto why = why_not_measured(device, *resource);
      if (resource->measurements.empty() && !why) continue;
      std::string section = heading(*resource, style);
      if (std::ranges::none_of(resource->measurements,
                               [](const Measurement& each) { return each.value.has_value(); })) {
        section += ceiling_table(*resource, style);
      }
      section += why ? paragraph(*why, style, Tone::quiet, 2) : measurement_table(*resource, style);
      sections.push_back(std::move(section));
    }
  }
  if (sections.empty()) sections.emplace_back("There is nothing to measure on the chosen devices.\n");
  return join(sections, "\n") + probe_notes(machine, style);
}

}  // namespace sextant::render
