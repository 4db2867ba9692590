#include "host/links.hpp"

#include <algorithm>

#include "analysis/hardware.hpp"
#include "host/classify.hpp"
#include "model/identity.hpp"

namespace sextant::host {
namespace {

using Chain = std::span<const PciFunction* const>;

/// The place in the chain of the function that faces the slot. Empty if there is none to be seen.
std::optional<std::size_t> card_edge(Chain chain, DeviceKind kind) {
  const PciFunction& device = *chain.front();
  if (hardware::npu_model(device.vendor_id, device.device_id) != nullptr) return std::nullopt;
  std::size_t edge = 0;
  while (edge + 1 < chain.size() && is_on_card_bridge(*chain[edge + 1])) ++edge;
  // Behind the switch on an Intel card, the GPU always claims Gen1 x1. Where the switch's ids are unknown it
  // is the second bridge up, as Intel's own driver takes it; a virtual machine does not show it at all.
  if (edge == 0 && kind == DeviceKind::gpu && device.vendor_id == pci_vendor::intel &&
      device.max_link == pcie_link(1, 1)) {
    if (chain.size() < 4 || chain[2]->vendor_id != pci_vendor::intel) return std::nullopt;
    edge = 2;
  }
  return edge;
}

/// The highest generation that both ends allow, at the negotiated width: an idle card slows but keeps its
/// lanes.
std::optional<Link> hop_between(const PciFunction& lower, const PciFunction* upper) {
  const auto least = [&](std::optional<Link> PciFunction::* link,
                         std::optional<std::uint32_t> Link::* field) {
    std::optional<std::uint32_t> result;
    for (const PciFunction* end : {&lower, upper}) {
      const auto value = end != nullptr ? (end->*link).value_or(Link{}).*field : std::nullopt;
      if (value && (!result || value < result)) result = value;
    }
    return result;
  };
  const auto width = least(&PciFunction::current_link, &Link::width);
  return pcie_link(least(&PciFunction::max_link, &Link::gen).value_or(0),
                   width.value_or(least(&PciFunction::max_link, &Link::width).value_or(0)));
}

std::optional<HostLink> narrowest_hop(Chain chain) {
  std::optional<HostLink> narrowest;
  // Ports pair up: a switch's upper port and its lower ports are joined by no link.
  for (std::size_t at = 0; at < chain.size() && !is_emulated_bridge(*chain[at]); at += 2) {
    const PciFunction* upper = at + 1 < chain.size() ? chain[at + 1] : nullptr;
    if (upper != nullptr && (is_emulated_bridge(*upper) || !upper->max_link)) upper = nullptr;
    if (at > 0 && upper == nullptr) break;
    const auto hop = hop_between(*chain[at], upper);
    if (hop && hop->bytes_per_s && (!narrowest || hop->bytes_per_s < narrowest->bytes_per_s)) {
      narrowest = HostLink{*hop, (upper != nullptr ? upper : chain[at])->address};
    }
  }
  return narrowest;
}

}  // namespace

Pci links_of(Chain chain, DeviceKind kind) {
  const PciFunction& device = *chain.front();
  Pci pci{device.address, device.vendor_id, device.device_id};
  if (const auto edge = card_edge(chain, kind)) {
    pci.max_link = chain[*edge]->max_link;
    pci.current_link = chain[*edge]->current_link;
    if (pci.max_link) pci.host_link = narrowest_hop(chain.subspan(*edge));
  }
  return pci;
}

}  // namespace sextant::host
