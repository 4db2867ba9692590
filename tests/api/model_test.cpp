#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <sextant/sextant.hpp>

namespace {

using namespace sextant;
using namespace std::chrono_literals;

TEST(Timestamps, LargeCountsAreExact) {
  // A double would be off by tens of nanoseconds here, and a 52 ns tick by 0.16%.
  EXPECT_EQ(ticks_to_duration(19'200'000ULL * 1'000'000'000 + 12, 19'200'000), 1'000'000'000s + 625ns);
  EXPECT_EQ(ticks_to_duration(1, 19'200'000), 52ns);
  EXPECT_EQ(ticks_to_duration(UINT64_MAX, UINT64_MAX), 1s);
}

TEST(Timestamps, WhatCannotBeToldIsEmpty) {
  EXPECT_FALSE(ticks_to_duration(1, 0));
  EXPECT_FALSE(ticks_to_duration(UINT64_MAX, 19'200'000));
  EXPECT_FALSE(elapsed({19'200'000, 0}, 1, 2));
}

TEST(Timestamps, ACounterMayWrap) {
  EXPECT_EQ(elapsed({19'200'000, 32}, 0xffffffffU - 9'599'999, 9'600'000), 1s);
  EXPECT_EQ(ticks_between(UINT64_MAX, 4, 64), 5U);
}

RC_GTEST_PROP(Timestamps, AnyIntervalSurvivesAnyWidth, (std::uint64_t start, std::uint64_t length)) {
  const auto bits = *rc::gen::inRange(1U, 65U);
  const std::uint64_t mask = UINT64_MAX >> (64 - bits);
  RC_ASSERT(ticks_between(start & mask, (start + length) & mask, bits) == (length & mask));
}

RC_GTEST_PROP(Timestamps, WholeSecondsComeBackWhole, (std::uint32_t seconds)) {
  const auto hertz = *rc::gen::inRange<std::uint64_t>(1, 4'000'000'000);
  RC_ASSERT(ticks_to_duration(seconds * hertz, hertz).value().count() ==
            std::int64_t{seconds} * 1'000'000'000);
}

TEST(Pci, RatesAreAfterLineCoding) {
  EXPECT_EQ(pcie_link(1, 1).value().bytes_per_s, 250'000'000U);
  EXPECT_EQ(pcie_link(2, 8).value().bytes_per_s, 4'000'000'000U);
  EXPECT_EQ(pcie_link(3, 16).value().bytes_per_s, 15'753'846'153U);
  EXPECT_EQ(pcie_link(5, 16).value().bytes_per_s, 63'015'384'615U);
  EXPECT_EQ(pcie_link(6, 16).value().bytes_per_s, 121'000'000'000U);
  EXPECT_EQ(pcie_link(-1, 16), (Link{.width = 16}));
  EXPECT_FALSE(pcie_link(0, 255));
}

TEST(Pci, AddressesAreNumbersNotText) {
  EXPECT_EQ(parse_pci_address("00000000:3B:00.0"), parse_pci_address("0000:3b:00.0"));
  EXPECT_EQ(parse_pci_address("10000:01:00.0"), (PciAddress{0x10000, 1, 0, 0}));
  for (const char* text :
       {"", "3b:00.0", "0000:3b:20.0", "0000:3b:00.8", "100000000:00:00.0", "0.0:0:0", "a:b:c.x"}) {
    EXPECT_FALSE(parse_pci_address(text)) << text;
  }
}

RC_GTEST_PROP(Pci, AnAddressReadsBack, (std::uint32_t domain, std::uint8_t bus)) {
  const PciAddress address{domain, bus, *rc::gen::inRange<std::uint8_t>(0, 32),
                           *rc::gen::inRange<std::uint8_t>(0, 8)};
  RC_ASSERT(parse_pci_address(to_string(address)) == std::optional(address));
}

Machine machine_with(const View& view) {
  Machine machine;
  Device& device = machine.devices.emplace_back();
  device.id = "gpu0";
  device.kind = DeviceKind::gpu;
  device.views.push_back(view);
  return machine;
}

RC_GTEST_PROP(Snapshot, NumbersReadBackExactly,
              (std::uint64_t bytes, double real, std::uint32_t below_zero,
               const std::vector<std::uint64_t>& list)) {
  View view;
  view.global_memory_bytes = bytes;
  view.raw = {{"whole", bytes}, {"real", real}, {"negative", -1 - std::int64_t{below_zero}}, {"list", list}};
  const Machine machine = machine_with(view);
  RC_ASSERT(*parse_snapshot(to_json(machine)) == machine);
}

RC_GTEST_PROP(Snapshot, AnyBytesInANameGiveAsciiJsonThatReadsBack, (const std::string& name)) {
  View view;
  view.name = name;
  const std::string json = to_json(machine_with(view));
  RC_ASSERT(std::ranges::all_of(json, [](char c) { return c == '\n' || (c >= ' ' && c < 0x7f); }));
  RC_ASSERT(to_json(*parse_snapshot(json)) == json);
}

RC_GTEST_PROP(Snapshot, ATruncatedFileIsAnError, ()) {
  const std::string json = to_json(machine_with({}));
  const auto length = *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, json.rfind('}')));
  RC_ASSERT(parse_snapshot(json.substr(0, length)).error().code == ErrorCode::bad_input);
}

TEST(DeviceDescription, ADiscreteGpuComesBeforeALargerIntegratedOne) {
  View view;
  view.name = "integrated";
  view.integrated = true;
  view.global_memory_bytes = 64;
  Machine machine = machine_with(view);
  view.name = "discrete";
  view.integrated = false;
  view.global_memory_bytes = 8;
  machine.devices.push_back(machine_with(view).devices.front());
  EXPECT_EQ(gpu_device(machine).value().name, "discrete");
}

TEST(DeviceDescription, TheUnknownIsZeroFalseOrEmptyAndANameStaysText) {
  View view;
  EXPECT_EQ(to_string(describe(view)), "unnamed device (no fp64)");
  view.name = "\x1b[2J\n";
  EXPECT_EQ(to_string(describe(view)), "\\x1b[2J\\x0a (no fp64)");
}

}  // namespace
