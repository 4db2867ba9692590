#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "os/files.hpp"
#include "os/memory.hpp"
#include "runtimes/backends.hpp"
#include "runtimes/cpu/clock.hpp"
#include "runtimes/cpu/kernels.hpp"
#include "runtimes/cpu/team.hpp"

namespace sextant::cpu {
namespace {

using bench::Buffer;
using bench::Kernel;
using bench::Launch;

/// Chunks are dealt to the threads in turn. A chunk is a huge page, so each can lie on its owner's node.
constexpr std::size_t chunk_bytes = std::size_t{2} << 20U;
constexpr std::size_t chunk_words = chunk_bytes / sizeof(std::uint32_t);
constexpr std::size_t page_bytes = 4096;
static_assert(chunk_words % block_words == 0);

/// Untouched pages, aligned to a chunk, with room behind them to prefetch into.
class Pages final : public Buffer {
 public:
  explicit Pages(std::size_t bytes)
      : size_(bytes + 2 * chunk_bytes),
        start_(::mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    if (mapped()) ::madvise(start_, size_, MADV_HUGEPAGE);
  }
  ~Pages() override {
    if (mapped()) ::munmap(start_, size_);
  }

  [[nodiscard]] bool mapped() const { return start_ != MAP_FAILED; }
  [[nodiscard]] void* host_pointer() const override {
    return static_cast<std::byte*>(start_) + (-reinterpret_cast<std::uintptr_t>(start_) % chunk_bytes);
  }

 private:
  std::size_t size_;
  void* start_;
};

template <class T>
T* elements_of(const Buffer* buffer) {
  return static_cast<T*>(buffer->host_pointer());
}

/// How far one thread's chunks have been taken.
struct alignas(64) Cursor {
  std::atomic<std::uint64_t> next = 0;
};

class CpuSession final : public bench::Session {
 public:
  explicit CpuSession(const std::vector<std::uint32_t>& cpus) : team_(cpus), clocks_(cpus.size()) {}

  [[nodiscard]] bool complete() const { return team_.complete(); }

  Result<bench::Capacity> capacity() override {
    return bench::Capacity{.free_bytes = os::available_memory_bytes(),
                           .granule_bytes = chunk_bytes * team_.size()};
  }

  Result<std::uint64_t> fma_elements(Kernel kernel) override { return team_.size() * share_of(kernel); }

  Result<std::unique_ptr<Buffer>> allocate(std::uint64_t bytes) override {
    auto pages = std::make_unique<Pages>(bytes);
    if (!pages->mapped()) return Error{"mmap failed: " + os::error_text(errno)};
    team_.run([&](std::size_t member) {
      for (std::size_t chunk = member * chunk_bytes; chunk < bytes; chunk += team_.size() * chunk_bytes) {
        const std::size_t end = std::min<std::size_t>(chunk + chunk_bytes, bytes);
        for (std::size_t at = chunk; at < end; at += page_bytes) elements_of<char>(pages.get())[at] = 1;
      }
    });
    return std::unique_ptr<Buffer>(std::move(pages));
  }

  Status upload(const Buffer& buffer, std::span<const std::byte> bytes) override {
    std::memcpy(buffer.host_pointer(), bytes.data(), bytes.size());
    return {};
  }

  Status download(const Buffer& buffer, std::uint64_t offset, std::span<std::byte> bytes) override {
    std::memcpy(bytes.data(), elements_of<std::byte>(&buffer) + offset, bytes.size());
    return {};
  }

  Result<double> run(const Launch& launch, std::uint64_t repetitions) override {
    if (launch.kernel == Kernel::fma32) return multiply_add(kernels_.fma32, launch, repetitions);
    if (launch.kernel == Kernel::fma64) return multiply_add(kernels_.fma64, launch, repetitions);
    std::vector<Cursor> cursors(team_.size());
    return team_.run([&](std::size_t member) { sweep(launch, repetitions, member, cursors); });
  }

  [[nodiscard]] std::uint32_t variants(Kernel kernel) const override {
    return kernel == Kernel::read || kernel == Kernel::copy ? memory_variants : 1;
  }

  Properties conditions(Kernel kernel) override {
    Properties conditions{{"simd", kernels_.name}};
    if (kernel == Kernel::fma32 || kernel == Kernel::fma64) {
      conditions["clock_hz"] = static_cast<std::uint64_t>(std::ranges::max(clocks_));
    }
    return conditions;
  }

 private:
  [[nodiscard]] std::uint64_t share_of(Kernel kernel) const {
    return std::uint64_t{kernels_.chains} *
           (kernel == Kernel::fma32 ? kernels_.fp32_lanes : kernels_.fp64_lanes);
  }

  /// Repetitions go to whichever thread is free, so that the small cores of a hybrid do not hold up the big.
  template <class Real>
  double multiply_add(void (*kernel)(const Real*, Real*, std::uint32_t, Real, Real), const Launch& launch,
                      std::uint64_t repetitions) {
    sample_clocks();
    std::atomic<std::uint64_t> taken = team_.size();
    const double seconds = team_.run([&](std::size_t member) {
      const std::uint64_t first = member * share_of(launch.kernel);
      do {
        kernel(elements_of<Real>(launch.source) + first, elements_of<Real>(launch.target) + first,
               launch.steps, static_cast<Real>(launch.factor), static_cast<Real>(launch.addend));
      } while (taken.fetch_add(1, std::memory_order_relaxed) < repetitions * team_.size());
    });
    sample_clocks();
    return seconds;
  }

  void sample_clocks() {
    team_.run([&](std::size_t member) {
      clocks_[member] = std::max({clocks_[member], sample_clock_hz(), sample_clock_hz()});
    });
  }

  /// A thread that has finished its own chunks helps with the others', so the memory is busy to the end even
  /// where some threads have half a core.
  void sweep(const Launch& launch, std::uint64_t repetitions, std::size_t member,
             std::vector<Cursor>& cursors) const {
    const auto* source = launch.source != nullptr ? elements_of<std::uint32_t>(launch.source) : nullptr;
    auto* target = elements_of<std::uint32_t>(launch.target);
    const std::size_t rounds = launch.bytes / chunk_bytes / team_.size();
    std::uint32_t sum = 0;
    for (std::size_t helped = 0; helped < team_.size(); ++helped) {
      const std::size_t owner = (member + helped) % team_.size();
      for (std::uint64_t turn = 0; (turn = cursors[owner].next++) < repetitions * rounds;) {
        const std::size_t at = (turn % rounds * team_.size() + owner) * chunk_words;
        if (launch.kernel == Kernel::read) {
          sum += kernels_.read.at(launch.variant)(source + at, chunk_words);
        } else if (launch.kernel == Kernel::write) {
          kernels_.write(target + at, chunk_words, static_cast<std::uint32_t>(at), launch.seed);
        } else {
          kernels_.copy.at(launch.variant)(source + at, target + at, chunk_words);
        }
      }
    }
    if (launch.kernel == Kernel::read) std::atomic_ref(target[member % bench::sum_slots]) += sum;
  }

  Kernels kernels_ = best_kernels();
  Team team_;
  std::vector<double> clocks_;  ///< The fastest that each member's core was seen to run.
};

}  // namespace

Opened open(const MeasureRequest& request) {
  if (request.cpus.empty()) return Error{"no CPU is allowed"};
  auto session = std::make_unique<CpuSession>(request.cpus);
  if (!session->complete()) return Error{"cannot start a pinned thread on each of the chosen CPUs"};
  return std::unique_ptr<bench::Session>(std::move(session));
}

}  // namespace sextant::cpu
