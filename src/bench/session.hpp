#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "sextant/measurement.hpp"
#include "sextant/result.hpp"

// What a runtime gives the harness: buffers, kernels and timed primitives. It has no measuring loop.
namespace sextant::bench {

/// The multiply-adds that one step of an FMA kernel does to each element.
inline constexpr std::uint32_t fma_step = 256;

/// The 32-bit words of the buffer that the read kernel adds its sums to.
inline constexpr std::uint32_t sum_slots = 4096;

enum class Kernel : std::uint8_t {
  fma32,  ///< target[i] = source[i], taken through x = x * factor + addend `steps * fma_step` times.
  fma64,
  read,   ///< Adds all of source's words, in any grouping, to target's `sum_slots` words.
  write,  ///< target[i] = pattern_word(i, seed).
  copy    ///< target[i] = source[i].
};

class Buffer {
 public:
  Buffer() = default;
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  virtual ~Buffer() = default;

  /// Null unless the host can address it.
  [[nodiscard]] virtual void* host_pointer() const { return nullptr; }
};

struct Launch {
  Kernel kernel = Kernel::read;
  const Buffer* source = nullptr;
  const Buffer* target = nullptr;
  std::uint64_t bytes = 0;  ///< For the memory kernels: a multiple of Capacity::granule_bytes.
  std::uint32_t variant = 0;
  std::uint32_t seed = 0;
  std::uint32_t steps = 0;
  double factor = 0;
  double addend = 0;
};

struct Capacity {
  std::uint64_t free_bytes = 0;
  std::uint64_t max_allocation_bytes = UINT64_MAX;
  std::uint64_t granule_bytes = std::uint64_t{1} << 20U;
};

enum class Direction : std::uint8_t { to_device, to_host };

/// One view, opened. Each call returns when its work is done. Buffers must not outlive the session.
class Session {
 public:
  Session() = default;
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  virtual ~Session() = default;

  [[nodiscard]] virtual Result<Capacity> capacity() = 0;

  /// The elements that an FMA kernel works on: enough to fill the device.
  [[nodiscard]] virtual Result<std::uint64_t> fma_elements(Kernel kernel) = 0;

  [[nodiscard]] virtual Result<std::unique_ptr<Buffer>> allocate(std::uint64_t bytes) = 0;
  [[nodiscard]] virtual Status upload(const Buffer& buffer, std::span<const std::byte> bytes) = 0;
  [[nodiscard]] virtual Status download(const Buffer& buffer, std::uint64_t offset,
                                        std::span<std::byte> bytes) = 0;

  /// Runs the kernel `repetitions` times back to back. Returns the seconds, by the device's clock.
  [[nodiscard]] virtual Result<double> run(const Launch& launch, std::uint64_t repetitions) = 0;

  /// How many forms of a memory kernel there are. They give the same output, and the fastest is used.
  [[nodiscard]] virtual std::uint32_t variants(Kernel /*kernel*/) const { return 1; }

  /// What the runtime adds to the conditions of the figure that was just taken with this kernel.
  [[nodiscard]] virtual Properties conditions(Kernel /*kernel*/) { return {}; }

  // The rest is for a device that is not the host.

  [[nodiscard]] virtual Result<std::unique_ptr<Buffer>> allocate_pinned(std::uint64_t /*bytes*/) {
    return is_host();
  }

  /// Copies between a pinned buffer and a device's, timed like `run`.
  [[nodiscard]] virtual Result<double> transfer(Direction /*direction*/, const Buffer& /*pinned*/,
                                                const Buffer& /*device*/, std::uint64_t /*bytes*/,
                                                std::uint64_t /*repetitions*/) {
    return is_host();
  }

  /// Launches one work-item, which adds one to the buffer's first word, and waits for it.
  [[nodiscard]] virtual Status round_trip(const Buffer& /*counter*/) { return is_host(); }

 private:
  static Error is_host() { return {"the CPU is the host itself", ErrorCode::unsupported}; }
};

}  // namespace sextant::bench
