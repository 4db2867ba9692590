#include "bench/benchmarks.hpp"

namespace sextant::bench {

Prepared prepare(std::string_view metric, const Target& target) {
  if (metric == "fp32") return prepare_arithmetic(target, Kernel::fma32);
  if (metric == "fp64") return prepare_arithmetic(target, Kernel::fma64);
  if (metric == "memory_read") return prepare_memory(target, Kernel::read);
  if (metric == "memory_write") return prepare_memory(target, Kernel::write);
  if (metric == "memory_copy") return prepare_memory(target, Kernel::copy);
  if (metric == "host_to_device") return prepare_transfer(target, Direction::to_device);
  if (metric == "device_to_host") return prepare_transfer(target, Direction::to_host);
  if (metric == "launch_latency") return prepare_launch_latency(target);
  return Error{"there is no benchmark for " + std::string(metric), ErrorCode::unsupported};
}

}  // namespace sextant::bench
