#pragma once

#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "bench/session.hpp"
#include "nbody/engine.hpp"
#include "runtimes/portable/launch_shapes.hpp"

// What OpenCL and Level Zero share: both run the OpenCL sources, the one as text and the other as SPIR-V.
namespace sextant::portable {

/// The size of a kernel's local memory, as an argument.
struct Local {
  std::size_t bytes = 0;
};

using Argument = std::variant<const bench::Buffer*, std::uint32_t, float, double, Local>;

/// A runtime's own handle. It lives as long as the session.
using Function = void*;

struct Dispatch {
  Function function = nullptr;
  std::size_t groups = 1;
  std::size_t group_size = 1;
  std::vector<Argument> arguments;
};

class Session : public bench::Session {
 public:
  /// `view` must have its raw answers.
  explicit Session(View view) : view_(std::move(view)), shapes_(view_) {}

  [[nodiscard]] const View& view() const { return view_; }

  /// Builds on first use, so that a program that does not compile costs only its own metrics.
  [[nodiscard]] virtual Result<Function> function(const Program& program, const char* name) = 0;

  /// Runs them in order, `repetitions` times. Returns the seconds from the first's start to the last's end.
  [[nodiscard]] virtual Result<double> dispatch(std::span<const Dispatch> launches,
                                                std::uint64_t repetitions) = 0;

  /// Runs one without timing it, and waits.
  [[nodiscard]] virtual Status dispatch_and_wait(const Dispatch& launch) = 0;

  /// Whether a kernel can ask for a sub-group size.
  [[nodiscard]] virtual bool chooses_sub_groups() const = 0;

  /// What the function was compiled for, if the driver says.
  [[nodiscard]] virtual std::optional<std::uint32_t> sub_group_size(Function function,
                                                                    std::size_t group_size) = 0;

  [[nodiscard]] virtual bool has_half_precision() const = 0;

  Result<bench::Capacity> capacity() final;
  Result<std::uint64_t> fma_elements(bench::Kernel kernel) final;
  Result<std::uint64_t> reread_bytes(bench::Kernel kernel) final;
  Result<double> run(const bench::Launch& launch, std::uint64_t repetitions) final;
  Status round_trip(const bench::Buffer& counter) final;
  Properties conditions(bench::Kernel kernel) final;

 private:
  View view_;
  LaunchShapes shapes_;
  Function count_launch_ = nullptr;
};

/// With the start of the compiler's log.
[[nodiscard]] Error build_error(const Error& error, std::span<const char> log);

/// nbody.cl on an opened session, which the engine keeps.
[[nodiscard]] Result<std::unique_ptr<nbody::Engine>> open_engine(std::unique_ptr<Session> session,
                                                                 Precision precision);

}  // namespace sextant::portable
