#include "sextant/pci.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "model/identity.hpp"
#include "os/text.hpp"

namespace sextant {
namespace {

struct Generation {
  std::uint64_t transfers_per_s;
  std::uint64_t useful;  ///< Of every `sent` bits, or of every `sent` bytes of a Gen6 flit.
  std::uint64_t sent;
};

constexpr std::array<Generation, 6> generations{{{2'500'000'000, 8, 10},
                                                 {5'000'000'000, 8, 10},
                                                 {8'000'000'000, 128, 130},
                                                 {16'000'000'000, 128, 130},
                                                 {32'000'000'000, 128, 130},
                                                 {64'000'000'000, 242, 256}}};
constexpr std::array<std::int64_t, 7> widths{1, 2, 4, 8, 12, 16, 32};

}  // namespace

std::optional<PciAddress> parse_pci_address(std::string_view text) {
  const auto fields = split(text, ":.");
  if (fields.size() != 4 || std::ranges::count(text, ':') != 2 || text.rfind('.') < text.rfind(':')) {
    return std::nullopt;
  }
  const auto field = [&](std::size_t at) { return parse_unsigned(fields[at], 16).value_or(UINT64_MAX); };
  return make_address(field(0), field(1), field(2), field(3));
}

std::string to_string(const PciAddress& address) {
  return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", address.domain, address.bus, address.device,
                     address.function);
}

std::optional<Link> pcie_link(std::int64_t gen, std::int64_t width) noexcept {
  Link link;
  if (gen >= 1 && gen <= std::ssize(generations)) link.gen = static_cast<std::uint32_t>(gen);
  if (std::ranges::find(widths, width) != widths.end()) link.width = static_cast<std::uint32_t>(width);
  if (!link.gen && !link.width) return std::nullopt;
  if (link.gen && link.width) {
    const Generation& coding = generations[*link.gen - 1];
    link.bytes_per_s = coding.transfers_per_s * *link.width * coding.useful / (coding.sent * 8);
  }
  return link;
}

}  // namespace sextant
