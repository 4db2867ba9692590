#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <set>
#include <unordered_map>

#include "accept/fleet_node.hpp"
#include "accept/outliers.hpp"
#include "accept/traits.hpp"
#include "model/json_reader.hpp"
#include "model/quick_reader.hpp"
#include "model/units.hpp"
#include "os/files.hpp"
#include "os/text.hpp"
#include "sextant/import.hpp"

namespace sextant {
namespace accept {

namespace {

std::string stem_of(const std::string& path) {
  const std::string file = os::base_name(path);
  return lower(file).ends_with(".json") || lower(file).ends_with(".xml") ? file.substr(0, file.rfind('.'))
                                                                         : file;
}

/// A list may have the short name where a node has the long one, or the reverse.
std::string short_name(const std::string& host) {
  const bool is_address = host.find_first_not_of("0123456789.") == std::string::npos;
  return lower(is_address ? host : host.substr(0, host.find('.')));
}

/// The layout that the most nodes have, counting those that differ in nothing that matters as one.
const Layout* usual_layout(const std::map<Layout, std::size_t>& layouts) {
  constexpr std::size_t most_tried = 16;
  std::vector<const std::pair<const Layout, std::size_t>*> ranked;
  ranked.reserve(layouts.size());
  for (const auto& each : layouts) ranked.push_back(&each);
  // Of two that are as common, the one with more devices is likelier to be whole.
  std::ranges::stable_sort(ranked, std::greater(),
                           [](const auto* each) { return std::pair(each->second, each->first.size()); });
  std::vector<std::pair<const Layout*, std::size_t>> classes;
  for (const auto* each : ranked) {
    const auto same = std::ranges::find_if(
        classes, [&](const auto& known) { return compare_layouts(*known.first, each->first, "").empty(); });
    if (same != classes.end()) same->second += each->second;
    if (same == classes.end() && classes.size() < most_tried)
      classes.emplace_back(&each->first, each->second);
  }
  return classes.empty()
             ? nullptr
             : std::ranges::max(classes, {}, &std::pair<const Layout*, std::size_t>::second).first;
}

/// Holds each figure against those of its model and, where there are enough of them, of its slot: slots may
/// differ by design.
class SpeedJudge {
 public:
  explicit SpeedJudge(const std::vector<const FleetNode*>& nodes) : nodes_(nodes.size()) {
    std::map<Key, std::vector<double>> pools;
    std::size_t comparisons = 0;
    for (const FleetNode* node : nodes) {
      comparisons += node->samples.size();
      for (const std::uint32_t slot : measured_slots(*node)) ++measured_[(*node->layout)[slot].key()];
      for (const Sample& sample : node->samples) {
        for (const bool by_slot : {true, false}) pools[key_of(*node, sample, by_slot)].push_back(sample.rate);
      }
    }
    for (auto& [key, rates] : pools) usual_[key] = usual_of(std::move(rates), comparisons);
  }

  void judge(const FleetNode& node, std::vector<Finding>& findings) {
    const auto measured = measured_slots(node);
    for (std::uint32_t at = 0; at < node.layout->size(); ++at) {
      const Slot& slot = (*node.layout)[at];
      if (!measured.contains(at) && 2 * measured_[slot.key()] > nodes_)
        findings.push_back({"not-measured", Severity::warning, node.host, slot.id,
                            "it has no figures, where most have", "save the node with sextant bench",
                            slot.address});
    }
    for (const Sample& sample : node.samples) {
      const std::string& unit = sample.name->unit;
      const auto usual = rate_missed(node, sample, unit == "s");
      if (!usual) continue;
      const auto shown = [&](double rate) { return units::quantity(sample.name->figure(rate), unit); };
      const Slot& slot = (*node.layout)[sample.slot];
      findings.push_back({"device-slow", Severity::warning, node.host, slot.id,
                          fmt::format("{}: {}, {:.1f}% slower than the others' {}", sample.name->text,
                                      shown(sample.rate), 100 * (1 - sample.rate / *usual), shown(*usual)),
                          "sextant doctor --load, on that node", slot.address});
    }
  }

 private:
  /// The figure, the model, and the slot or null.
  using Key = std::tuple<const FigureName*, const std::string*, const std::string*>;

  static std::set<std::uint32_t> measured_slots(const FleetNode& node) {
    std::set<std::uint32_t> slots;
    for (const Sample& sample : node.samples) slots.insert(sample.slot);
    return slots;
  }

  /// What its like reach, if it falls short of that.
  std::optional<double> rate_missed(const FleetNode& node, const Sample& sample, bool is_latency) {
    constexpr std::size_t enough_for_a_slot = 20;
    constexpr double gross_gap = 0.3;
    const auto misses = [&](double rate, double gap) {
      return 1 - sample.rate / rate > std::max<double>(gap, sample.spread);
    };
    const Usual& of_slot = usual_[key_of(node, sample, true)];
    // What a GPU reaches with a peer depends on where the two sit.
    const Usual& usual = of_slot.count >= enough_for_a_slot || sample.name->text.starts_with("peer")
                             ? of_slot
                             : usual_[key_of(node, sample, false)];
    if (usual.count >= 3 && misses(usual.median, usual.least_gap)) return usual.median;
    return !is_latency && misses(of_slot.upper_quartile, gross_gap) ? std::optional(of_slot.upper_quartile)
                                                                    : std::nullopt;
  }

  Key key_of(const FleetNode& node, const Sample& sample, bool by_slot) {
    const Slot* slot = &(*node.layout)[sample.slot];
    const auto [names, is_new] = names_.try_emplace(slot);
    if (is_new)
      names->second = {&*texts_.insert(slot->facts.at("model")).first, &*texts_.insert(slot->key()).first};
    return {sample.name, names->second.first, by_slot ? names->second.second : nullptr};
  }

  std::set<std::string> texts_;
  std::unordered_map<const Slot*, std::pair<const std::string*, const std::string*>> names_;
  std::map<Key, Usual> usual_;
  std::map<std::string, std::size_t> measured_;  ///< The nodes that have figures, for each slot.
  std::size_t nodes_;
};

void note_absent(const std::vector<const FleetNode*>& nodes, const std::vector<std::string>& expected,
                 std::vector<Finding>& findings) {
  std::set<std::string> heard;
  std::set<std::string> heard_short;
  for (const FleetNode* node : nodes) {
    heard.insert(lower(node->host));
    heard_short.insert(short_name(node->host));
  }
  for (const std::string& host : expected) {
    if (!heard.contains(short_name(host)) && !heard_short.contains(lower(host)) &&
        heard.insert(lower(host)).second)
      findings.push_back({"no-report", Severity::error, host, std::nullopt, "it sent nothing",
                          "see whether it is up, and can write to the directory"});
  }
}

}  // namespace
}  // namespace accept

struct Fleet::State {
  std::optional<Specification> specification;
  mutable std::mutex lock;
  std::map<accept::Layout, std::size_t> layouts;  ///< With the number of nodes that have each.
  std::set<accept::FigureName> rate_names;
  std::vector<accept::FleetNode> nodes;
};

Fleet::Fleet(std::optional<Specification> specification) : state_(std::make_unique<State>()) {
  state_->specification = std::move(specification);
}
Fleet::~Fleet() = default;

void Fleet::add(const Machine& machine, const std::string& source) {
  using namespace accept;
  FleetNode node{machine.host.name.value_or(stem_of(source)), source};
  node.findings = state_->specification ? findings_of(check(machine, *state_->specification), node.host)
                                        : faults_of(machine);
  Layout layout = layout_of(machine);
  std::vector<std::map<std::string, Rate>> rates;
  rates.reserve(machine.devices.size());
  for (const Device& device : machine.devices) rates.push_back(rates_of(device));

  const std::scoped_lock lock(state_->lock);
  const auto known = state_->layouts.try_emplace(std::move(layout), 0).first;
  ++known->second;
  node.layout = &known->first;
  for (std::uint32_t slot = 0; slot < rates.size(); ++slot) {
    for (const auto& [name, rate] : rates[slot]) {
      const double value = std::clamp(rate.unit == "s" ? 1 / rate.value : rate.value, 1e-30, 1e30);
      node.samples.push_back({&*state_->rate_names.insert({name, rate.unit}).first, static_cast<float>(value),
                              static_cast<float>(std::clamp(rate.spread, 0.0, 1.0)), slot});
    }
  }
  node.samples.shrink_to_fit();
  state_->nodes.push_back(std::move(node));
}

void Fleet::add_file(const std::string& path) {
  const auto parse = [](std::string_view text) {
    auto quick = read_quickly(text);
    return quick ? Result<Machine>(*std::move(quick)) : parse_machine(text);
  };
  const auto machine = load_with(parse, path);
  if (machine) {
    add(*machine, path);
    return;
  }
  accept::FleetNode node{accept::stem_of(path), path};
  node.findings.push_back({"unreadable-report", Severity::error, node.host, std::nullopt,
                           machine.error().message, "survey that node again"});
  const std::scoped_lock lock(state_->lock);
  state_->nodes.push_back(std::move(node));
}

FleetReport Fleet::report(const std::vector<std::string>& expected_hosts) const {
  using namespace accept;
  const std::scoped_lock lock(state_->lock);
  std::vector<const FleetNode*> nodes;
  nodes.reserve(state_->nodes.size());
  for (const FleetNode& node : state_->nodes) nodes.push_back(&node);
  std::ranges::sort(nodes, {}, [](const FleetNode* node) { return std::tie(node->host, node->source); });

  const Layout* usual = usual_layout(state_->layouts);
  std::map<const Layout*, std::vector<Finding>> differences;
  for (const auto& [layout, count] : state_->layouts)
    differences[&layout] = compare_layouts(*usual, layout, "where most have");
  SpeedJudge speeds(nodes);
  FleetReport report{
      .nodes = nodes.size(), .figures = figures_over(nodes), .inventory = inventory_of(state_->layouts)};
  for (std::size_t at = 0; at < nodes.size(); ++at) {
    const FleetNode& node = *nodes[at];
    std::vector<Finding> found = differences[node.layout];
    found.insert(found.end(), node.findings.begin(), node.findings.end());
    if (node.layout != nullptr) speeds.judge(node, found);
    if (at > 0 && nodes[at - 1]->host == node.host)
      found.push_back({"duplicate-host", Severity::warning, node.host, std::nullopt,
                       fmt::format("both {} and {} are of this host", nodes[at - 1]->source, node.source)});
    if (report.alike.empty() &&
        (found.empty() || (!report.usual_source && node.layout != nullptr && node.layout == usual)))
      report.usual_source = node.source;
    if (found.empty()) report.alike.push_back(node.host);
    for (Finding& each : found) report.findings.emplace_back(std::move(each)).host = node.host;
  }
  note_absent(nodes, expected_hosts, report.findings);
  return report;
}

}  // namespace sextant
