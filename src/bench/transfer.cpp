#include <algorithm>

#include "bench/pattern.hpp"
#include "bench/pattern_buffer.hpp"
#include "os/memory.hpp"
#include "os/try.hpp"

namespace sextant::bench {
namespace {

/// The set-up of a copy is a thousandth of its time at this size. Pinning more takes longer than measuring.
constexpr std::uint64_t transfer_bytes = std::uint64_t{128} << 20U;

class Transfer final : public Benchmark {
 public:
  Transfer(const Target& target, Direction direction)
      : target_(target), direction_(direction), device_(target.session) {}

  Status set_up() {
    // With no link to cross, a transfer is a copy in memory, and caches would flatter it.
    const std::uint64_t wanted =
        std::max(transfer_bytes, target_.shares_host_memory ? 4 * target_.cache_bytes : 0);
    const auto bytes = affordable_bytes(target_, std::min(wanted, os::available_memory_bytes() / 4));
    SEXTANT_TRY(bytes);
    if (target_.shares_host_memory) SEXTANT_TRY(check_beyond_caches(target_, *bytes));
    SEXTANT_TRY(allocate_into(pinned_, target_.session.allocate_pinned(*bytes)));
    SEXTANT_TRY(device_.allocate(*bytes));
    if (direction_ == Direction::to_device) {
      const auto words = host_words();
      for (std::uint32_t i = 0; i < words.size(); ++i) words[i] = pattern_word(i, seed_);
    }
    return spoil();
  }

  Result<Trial> run(std::uint64_t amount) override {
    const auto seconds =
        target_.session.transfer(direction_, *pinned_, *device_.get(), device_.bytes(), amount);
    SEXTANT_TRY(seconds);
    return Trial{*seconds, static_cast<double>(device_.bytes() * amount)};
  }

  Status check() override {
    SEXTANT_TRY(direction_ == Direction::to_device ? device_.check(seed_)
                                                   : check_words(host_words(), 0, seed_));
    return spoil();
  }

  Properties conditions() override {
    return {{"bytes", device_.bytes()}, {"memory", "pinned"}, {"pattern", "random"}};
  }

 private:
  std::span<std::uint32_t> host_words() {
    return {static_cast<std::uint32_t*>(pinned_->host_pointer()), device_.bytes() / sizeof(std::uint32_t)};
  }

  /// Makes the two ends differ.
  Status spoil() {
    if (direction_ == Direction::to_device) return device_.fill(~seed_);
    seed_ += 0x01234567;
    return device_.fill(seed_);
  }

  Target target_;
  Direction direction_;
  PatternBuffer device_;
  std::unique_ptr<Buffer> pinned_;
  std::uint32_t seed_ = 0x7a115fe2;
};

}  // namespace

Prepared prepare_transfer(const Target& target, Direction direction) {
  return make_benchmark<Transfer>(target, direction);
}

}  // namespace sextant::bench
