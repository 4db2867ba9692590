#include "runtimes/cpu/team.hpp"

#include <algorithm>
#include <system_error>

#include "bench/harness.hpp"
#include "os/cpu_list.hpp"

namespace sextant::cpu {

Team::Team(const std::vector<std::uint32_t>& cpus, bool owns_cpus) : spans_(cpus.size()) {
  const double spin_seconds = owns_cpus ? 0.1 : 0;
  const auto pin = [this, owns_cpus](std::uint32_t cpu) {
    if (owns_cpus && !os::bind_to({cpu})) complete_ = false;
  };
  try {
    for (std::size_t member = 1; member < cpus.size(); ++member) {
      threads_.emplace_back([this, pin, spin_seconds, member, cpu = cpus[member]] {
        pin(cpu);
        for (std::uint32_t seen = 0;; ++seen) {
          // A virtual CPU that sleeps between trials is woken wherever the hypervisor likes, often beside
          // another.
          for (const double start = bench::host_seconds();
               round_ == seen && bench::host_seconds() - start < spin_seconds;) {
          }
          round_.wait(seen);
          if (work_ == nullptr) return;
          take_part(member);
        }
      });
    }
  } catch (const std::system_error&) {
    complete_ = false;
    return;
  }
  pin(cpus.front());
  run([](std::size_t) {});  // Waits until all have tried to pin themselves.
}

Team::~Team() {
  work_ = nullptr;
  ++round_;
  round_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

double Team::run(const std::function<void(std::size_t)>& work) {
  work_ = &work;
  awake_ = 0;
  finished_ = 0;
  ++round_;
  round_.notify_all();
  take_part(0);
  while (finished_ < size()) std::this_thread::yield();
  return std::ranges::max(spans_, {}, &Span::end).end - std::ranges::min(spans_, {}, &Span::start).start;
}

void Team::take_part(std::size_t member) {
  // Waking takes a sleeping core far longer than this spin does, and must not be timed.
  ++awake_;
  for (unsigned turn = 1; awake_ < size(); ++turn) {
    if (turn % 65536 == 0) std::this_thread::yield();  // The one that is missing may be waiting for this CPU.
  }
  spans_[member].start = bench::host_seconds();
  (*work_)(member);
  spans_[member].end = bench::host_seconds();
  ++finished_;
}

}  // namespace sextant::cpu
