#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "accept/traits.hpp"
#include "model/units.hpp"
#include "os/text.hpp"

namespace sextant {
namespace accept {
namespace {

Finding change_in(const Slot& slot, const char* code, std::string message,
                  Severity severity = Severity::warning) {
  return {code, severity, std::nullopt, slot.id, std::move(message), std::nullopt, slot.address};
}

const char* code_of(const std::string& fact, const std::string& before, const std::string& after) {
  const auto number_in = [](const std::string& text) {
    return parse_unsigned(text.substr(std::min(text.find_first_of("0123456789"), text.size())));
  };
  const bool fell = number_in(after) && number_in(after) < number_in(before);
  if (fact == "link width") return fell ? "link-narrow" : "link-changed";
  if (fact == "link generation") return fell ? "link-slow" : "link-changed";
  if (fact == "direct links") return "link-changed";
  if (fact == "model") return "model-changed";
  return fact.ends_with("driver") || fact == "kernel" ? "driver-changed" : "property-changed";
}

void compare_slots(const Slot& before, const Slot& after, const std::string& was,
                   std::vector<Finding>& changes) {
  std::set<std::string> names;
  for (const Slot* slot : {&before, &after}) {
    for (const auto& [name, value] : slot->facts) names.insert(name);
  }
  for (const std::string& name : names) {
    const auto value_in = [&](const Slot& slot) {
      return slot.facts.contains(name) ? slot.facts.at(name) : "none";
    };
    if (value_in(before) != value_in(after))
      changes.push_back(
          change_in(after, code_of(name, value_in(before), value_in(after)),
                    fmt::format("{}: {}, {} {}", name, value_in(after), was, value_in(before))));
  }
  // One missing module of 32 is 3%.
  const auto earlier = static_cast<double>(before.memory_bytes.value_or(0));
  if (std::abs(static_cast<double>(after.memory_bytes.value_or(0)) - earlier) >
      std::max(0.02 * earlier, earlier >= 0x1p30 ? 0x1p26 : 0)) {
    const auto shown = [](const Slot& slot) {
      return slot.memory_bytes ? units::bytes(*slot.memory_bytes) : "unknown";
    };
    changes.push_back(change_in(after, "property-changed",
                                fmt::format("memory: {}, {} {}", shown(after), was, shown(before))));
  }
}

/// Figures whose samples all agree still move by about this much from run to run.
constexpr double least_change = 0.02;

void compare_rates(const Device& before, const Device& after, const Slot& slot,
                   std::vector<Finding>& changes) {
  const auto earlier = rates_of(before);
  for (const auto& [name, now] : rates_of(after)) {
    const auto then = earlier.find(name);
    if (then == earlier.end()) continue;
    const double change = now.value / then->second.value - 1;
    if (std::abs(change) <= std::max(least_change, now.spread + then->second.spread)) continue;
    const std::string& unit = now.unit;
    changes.push_back(
        change_in(slot, "rate-changed",
                  fmt::format("{}: {}, was {} ({:+.1f}%)", name, units::quantity(now.value, unit),
                              units::quantity(then->second.value, unit), 100 * change)));
  }
}

}  // namespace

std::vector<std::optional<std::size_t>> match_slots(const Layout& before, const Layout& after) {
  std::map<std::pair<DeviceKind, std::string>, std::size_t> places;
  for (std::size_t at = 0; at < before.size(); ++at)
    places.emplace(std::pair(before[at].kind, before[at].key()), at);
  std::vector<std::optional<std::size_t>> matches;
  std::set<DeviceKind> met;
  for (const Slot& slot : after) {
    const auto same = places.extract({slot.kind, slot.key()});
    matches.push_back(same.empty() ? std::nullopt : std::optional(same.mapped()));
    if (!same.empty()) met.insert(slot.kind);
  }
  // Some clouds give each device a random domain. Then none of its kind has matched, and they go by their
  // ids.
  for (std::size_t at = 0; at < after.size(); ++at) {
    const Slot& slot = after[at];
    const auto same = std::ranges::find(before, slot.id, &Slot::id);
    const bool only_domain_differs = same != before.end() && same->address && slot.address &&
                                     same->address->domain != slot.address->domain;
    if (!met.contains(slot.kind) && only_domain_differs) matches[at] = same - before.begin();
  }
  return matches;
}

std::vector<Finding> compare_layouts(const Layout& before, const Layout& after, const std::string& was) {
  const auto matches = match_slots(before, after);
  const std::set<std::optional<std::size_t>> kept(matches.begin(), matches.end());
  std::vector<Finding> changes;
  for (std::size_t at = 0; at < before.size(); ++at) {
    if (!kept.contains(at))
      changes.push_back(change_in(before[at], "device-missing", before[at].facts.at("model") + " is missing",
                                  Severity::error));
  }
  for (std::size_t at = 0; at < after.size(); ++at) {
    if (const auto same = matches[at]) {
      compare_slots(before[*same], after[at], was, changes);
    } else {
      changes.push_back(change_in(after[at], "device-added",
                                  fmt::format("{}, {} nothing there", after[at].facts.at("model"), was)));
    }
  }
  return changes;
}

}  // namespace accept

std::vector<Finding> difference(const Machine& before, const Machine& after) {
  using namespace accept;
  const Layout earlier = layout_of(before);
  const Layout later = layout_of(after);
  std::vector<Finding> changes = compare_layouts(earlier, later, "was");
  const auto matches = match_slots(earlier, later);
  for (std::size_t at = 0; at < later.size(); ++at) {
    if (const auto same = matches[at])
      compare_rates(before.devices[*same], after.devices[at], later[at], changes);
  }
  const auto old_faults = faults_of(before);
  for (Finding& fault : faults_of(after)) {
    const auto is_same = [&](const Finding& old) {
      return old.code == fault.code && old.pci_address == fault.pci_address;
    };
    if (std::ranges::none_of(old_faults, is_same)) changes.push_back(std::move(fault));
  }
  for (Finding& change : changes) change.host = after.host.name;
  return changes;
}

}  // namespace sextant
