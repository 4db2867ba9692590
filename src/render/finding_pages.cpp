#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "os/text.hpp"
#include "render/pages.hpp"

namespace sextant::render {
namespace {

std::string slot_of(const Finding& finding) {
  const std::string address = finding.pci_address ? to_string(*finding.pci_address) : "";
  return finding.device && finding.pci_address ? fmt::format("{} ({})", *finding.device, address)
                                               : finding.device.value_or(address);
}

/// A fix is never wrapped, so that it can be pasted.
std::string entry_of(const Finding& finding, bool with_slot, const Style& style) {
  const std::string slot = with_slot ? slot_of(finding) : "";
  return paragraph(fmt::format("{} [{}] {}{}", to_string(finding.severity), finding.code,
                               slot.empty() ? "" : slot + ": ", finding.message),
                   style, finding.severity == Severity::info ? Tone::plain : Tone::warning, 2) +
         (finding.fix
              ? verbatim((finding.severity == Severity::info ? "try: " : "fix: ") + printable(*finding.fix),
                         style, 4)
              : "");
}

/// One fault can spoil a hundred figures, so only the first few of a device's findings of one code are shown.
std::string entries_of(const std::vector<Finding>& findings, const Style& style) {
  constexpr std::size_t most_alike = 5;
  std::map<std::pair<std::string, std::string>, std::size_t> seen;
  std::size_t left_out = 0;
  std::string text;
  for (Finding finding : findings) {
    const std::size_t count = ++seen[{slot_of(finding), finding.code}];
    if (count > 1 && finding.device) finding.fix.reset();
    if (count <= most_alike) text += entry_of(finding, true, style);
    if (count > most_alike) ++left_out;
  }
  return left_out == 0 ? text
                       : text + paragraph(fmt::format("and {} more like these, which --json has", left_out),
                                          style, Tone::plain, 2);
}

std::string count_of(std::size_t count, const char* thing) {
  return fmt::format("{} {}{}", count, thing, count == 1 ? "" : "s");
}

std::string some_hosts(std::vector<std::string> hosts) {
  constexpr std::size_t most_named = 32;
  const std::size_t all = hosts.size();
  hosts.resize(std::min(all, most_named));
  return join(hosts, ", ") +
         (all > most_named ? fmt::format(" and {} more, which --json names", all - most_named) : "");
}

}  // namespace

std::string doctor_page(const Machine& machine, bool is_whole, const std::vector<Finding>& findings,
                        const Style& style) {
  std::map<std::optional<std::string>, std::string> sections;
  for (const Finding& finding : findings) sections[finding.device] += entry_of(finding, false, style);
  std::string page;
  for (const Device& device : machine.devices) {
    if (!sections.contains(device.id)) continue;
    page += paragraph(fmt::format("{}  {}{}", device.id, device_name(device),
                                  device.pci ? " at " + to_string(device.pci->address) : ""),
                      style, Tone::heading) +
            sections[device.id] + "\n";
  }
  if (sections.contains(std::nullopt))
    page += paragraph("This host", style, Tone::heading) + sections[std::nullopt] + "\n";
  if (is_whole && std::ranges::all_of(machine.devices, [](const Device& each) {
        return each.kind == DeviceKind::cpu || each.kind == DeviceKind::nic;
      }))
    page += paragraph(
        "No GPU or NPU is to be seen, on the bus or through a runtime. If there should be one, see whether "
        "the firmware has turned it off, or a virtual machine was not given it.",
        style);
  const auto count = [&](Severity severity) {
    return static_cast<std::size_t>(std::ranges::count(findings, severity, &Finding::severity));
  };
  if (count(Severity::error) + count(Severity::warning) == 0)
    return page + paragraph("No fault was found.", style);
  return page + paragraph(fmt::format("{} and {}.", count_of(count(Severity::error), "error"),
                                      count_of(count(Severity::warning), "warning")),
                          style);
}

std::string check_page(const Machine& machine, const std::vector<Check>& checks, const Style& style) {
  const auto count = [&](Outcome outcome) {
    return static_cast<std::size_t>(std::ranges::count(checks, outcome, &Check::outcome));
  };
  const std::string host = machine.host.name.value_or("The node");
  if (count(Outcome::passed) == checks.size())
    return paragraph(fmt::format("{} passes all {}.", host, count_of(checks.size(), "check")), style);
  return paragraph(fmt::format("{} does not pass. Of {}, {} failed and {} could not run:", host,
                               count_of(checks.size(), "check"), count(Outcome::failed),
                               count(Outcome::skipped) + count(Outcome::error)),
                   style, Tone::heading) +
         entries_of(findings_of(checks, machine.host.name), style);
}

std::string diff_page(const std::vector<Finding>& changes, const Style& style) {
  return changes.empty() ? "Nothing changed.\n"
                         : paragraph(count_of(changes.size(), "change") + ":", style, Tone::heading) +
                               entries_of(changes, style);
}

std::string fleet_page(const FleetReport& report, const Style& style) {
  if (report.findings.empty())
    return paragraph(report.nodes == 1 ? "1 node, with none to compare it with."
                                       : fmt::format("All {} alike.", report.nodes),
                     style);
  std::map<std::string, std::vector<Finding>> findings;
  for (const Finding& finding : report.findings) findings[finding.host.value_or("")].push_back(finding);
  std::map<std::string, std::string> by_host;
  for (const auto& [host, own] : findings) by_host[host] = entries_of(own, style);
  // Hosts with the same to say share a section.
  std::map<std::string_view, std::vector<std::string>> sections;
  for (const auto& [host, text] : by_host) sections[text].push_back(host);
  std::string page =
      fmt::format("{} alike; {}, in this:", report.alike.size(),
                  by_host.size() == 1 ? "this one differs" : fmt::format("these {} differ", by_host.size()));
  if (report.alike.empty()) page = "No node is without a finding:";
  page = paragraph(page, style);
  for (const auto& [host, text] : by_host) {
    if (const auto& hosts = sections[text]; hosts.front() == host)
      page.append("\n").append(paragraph(some_hosts(hosts), style, Tone::heading)).append(text);
  }
  return page;
}

}  // namespace sextant::render
