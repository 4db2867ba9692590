#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "bench/benchmarks.hpp"
#include "os/try.hpp"

namespace sextant::bench {
namespace {

// x = x * factor + addend creeps towards a fixed point. With a factor this close to one, every iteration up
// to the limit still moves x by many units in the last place, so the output shows exactly how many were done.
constexpr std::uint64_t max_steps = 256;
constexpr double factor_gap = 0x1p-17;

constexpr std::uint64_t checked_elements = 16;

template <class Real>
class Arithmetic final : public Benchmark {
 public:
  Arithmetic(Session& session, Kernel kernel) : session_(session), launch_{.kernel = kernel} {}

  Status set_up() {
    const auto elements = session_.fma_elements(launch_.kernel);
    SEXTANT_TRY(elements);
    std::mt19937_64 random(1);  // NOLINT(cert-msc51-cpp): runs should compare.
    const auto between_one_and_two = [&] { return 1 + static_cast<double>(random() >> 11U) * 0x1p-53; };
    launch_.factor = static_cast<Real>(1 - factor_gap * between_one_and_two());
    launch_.addend = static_cast<Real>(between_one_and_two());
    input_.resize(*elements);
    for (Real& x : input_) x = static_cast<Real>(512 * between_one_and_two());

    SEXTANT_TRY(allocate_into(source_, session_.allocate(input_.size() * sizeof(Real))));
    SEXTANT_TRY(allocate_into(target_, session_.allocate(input_.size() * sizeof(Real))));
    launch_.source = source_.get();
    launch_.target = target_.get();
    SEXTANT_TRY(session_.upload(*source_, std::as_bytes(std::span(input_))));
    return spoil();
  }

  Result<Trial> run(std::uint64_t amount) override {
    const std::uint64_t launches = (amount + max_steps - 1) / max_steps;
    launch_.steps = static_cast<std::uint32_t>(amount / launches);
    const auto seconds = session_.run(launch_, launches);
    SEXTANT_TRY(seconds);
    return Trial{*seconds, 2.0 * static_cast<double>(input_.size() * launches) * launch_.steps * fma_step};
  }

  /// Some elements are recomputed bit for bit. The map keeps order, so all must lie between the extremes'
  /// images.
  Status check() override {
    std::vector<Real> output(input_.size());
    SEXTANT_TRY(session_.download(*target_, 0, std::as_writable_bytes(std::span(output))));
    const bool fused = output.front() == expected(input_.front(), true);
    for (std::uint64_t k = 0; k < checked_elements; ++k) {
      const std::uint64_t i = k * (output.size() - 1) / (checked_elements - 1);
      if (output[i] != expected(input_[i], fused) && output[i] != expected(input_[i], !fused))
        return wrong(i, output[i]);
    }
    const Real lowest = std::min(expected(512, true), expected(512, false));
    const Real highest = std::max(expected(1024, true), expected(1024, false));
    for (std::uint64_t i = 0; i < output.size(); ++i) {
      if (!(output[i] >= lowest && output[i] <= highest)) return wrong(i, output[i]);
    }
    return spoil();
  }

  Properties conditions() override {
    Properties conditions = session_.conditions(launch_.kernel);
    conditions["operands"] = std::string("random");
    return conditions;
  }

 private:
  /// A device without a fused multiply-add rounds twice.
  [[nodiscard]] Real expected(Real x, bool fused) const {
    const auto factor = static_cast<Real>(launch_.factor);
    const auto addend = static_cast<Real>(launch_.addend);
    for (std::uint32_t i = 0; i < launch_.steps * fma_step; ++i)
      x = fused ? std::fma(x, factor, addend) : x * factor + addend;
    return x;
  }

  [[nodiscard]] Error wrong(std::uint64_t index, Real found) const {
    return {
        fmt::format("wrong output: element {} is {}, not {}", index, found, expected(input_[index], true)),
        ErrorCode::check_failed};
  }

  Status spoil() { return session_.upload(*target_, std::vector<std::byte>(input_.size() * sizeof(Real))); }

  Session& session_;
  Launch launch_;
  std::vector<Real> input_;
  std::unique_ptr<Buffer> source_;
  std::unique_ptr<Buffer> target_;
};

}  // namespace

Prepared prepare_arithmetic(const Target& target, Kernel kernel) {
  return kernel == Kernel::fma32 ? make_benchmark<Arithmetic<float>>(target.session, kernel)
                                 : make_benchmark<Arithmetic<double>>(target.session, kernel);
}

}  // namespace sextant::bench
