#pragma once

#include <vector>

#include <memory>

#include "bench/benchmarks.hpp"

namespace sextant::bench {

/// A device buffer that holds the pattern of some seed, and can tell whether it does.
class PatternBuffer {
 public:
  explicit PatternBuffer(Session& session) : session_(session) {}

  /// Frees what it held first.
  [[nodiscard]] Status allocate(std::uint64_t bytes, Memory memory = Memory::device);

  /// By a kernel, unless it is too small for one.
  [[nodiscard]] Status fill(std::uint32_t seed);
  [[nodiscard]] Status upload(std::uint32_t seed);

  /// Reads the first `bytes` over and over, and returns the seconds. The sums add up until `check_sums`.
  [[nodiscard]] Result<double> read(std::uint64_t bytes, std::uint64_t repetitions, std::uint32_t seed,
                                    std::uint32_t variant = 0);
  [[nodiscard]] Result<double> reread(Kernel kernel, std::uint32_t passes, std::uint32_t seed);
  [[nodiscard]] Result<double> chase(std::uint64_t bytes, std::uint32_t loads, std::uint32_t seed);
  [[nodiscard]] Status check_sums();

  /// Compares stretches from all over it word for word, and the sum of the whole.
  [[nodiscard]] Status check(std::uint32_t seed);

  [[nodiscard]] const Buffer* get() const { return data_.get(); }
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }

 private:
  Status clear_sums();

  Session& session_;
  std::unique_ptr<Buffer> data_;
  std::unique_ptr<Buffer> sums_;
  std::uint64_t bytes_ = 0;
  bool suits_kernels_ = false;
  /// Followed only when it is checked, since the host's time for a trial must hold little but the device's.
  struct Walk {
    std::uint32_t line, loads, mask, seed;
  };

  std::vector<Walk> walks_;
  std::uint32_t expected_sum_ = 0;
  std::uint32_t line_ = 0;  ///< Where the chase has got to.
};

void write_pattern(std::span<std::uint32_t> words, std::uint32_t seed);

/// Compares words with the pattern's, from the one at `first` on.
[[nodiscard]] Status check_words(std::span<const std::uint32_t> words, std::uint64_t first,
                                 std::uint32_t seed);

/// The largest buffer that a benchmark should take: two of them leave half of the memory free.
/// Like `wanted`, it is cut to a multiple of two granules.
[[nodiscard]] Result<std::uint64_t> affordable_bytes(const Target& target, std::uint64_t wanted);

/// An `unsupported` error unless `bytes` is at least four times the caches.
[[nodiscard]] Status check_beyond_caches(const Target& target, std::uint64_t bytes);

}  // namespace sextant::bench
