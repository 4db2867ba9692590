#include "interruption.hpp"

#include <atomic>
#include <chrono>
#include <csignal>

namespace sextant::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Clock::time_point never = Clock::time_point::max();
std::atomic<Clock::time_point> first_asked = never;

/// A prompt repeat is no insistence: timeout(1) signals the process, and then its group.
void on_signal(int signal) {
  const auto now = Clock::now();
  if (first_asked.load() == never) first_asked = now;
  if (now - first_asked.load() < std::chrono::seconds(1)) return;
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

void catch_interruptions() {
  struct sigaction action{};
  action.sa_handler = on_signal;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction old{};
    ::sigaction(signal, &action, &old);
    if (signal == SIGHUP && old.sa_handler == SIG_IGN) ::sigaction(signal, &old, nullptr);  // Under nohup.
  }
}

bool was_interrupted() { return first_asked.load() != never; }

}  // namespace sextant::cli
