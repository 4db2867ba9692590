// libcuda.so.1: memory, events and sextant's kernels, all done at once on the host. The script can spoil
// them:
//   wrong_kernel  that kernel leaves out its last block;  timer_percent  scales event times;
//   launch_error  that kernel's launch fails;             short_copies   large copies stop a page short.

#include <chrono>
#include <cstdlib>
#include <cstring>

#include "bench/pattern.hpp"
#include "bench/session.hpp"
#include "runtimes/cuda/launch_shapes.hpp"
#include "script.hpp"

namespace {

using namespace sextant;
using stand_in::script;
using Clock = std::chrono::steady_clock;

template <class T>
T argument(void** arguments, std::size_t at) {
  return *static_cast<T*>(arguments[at]);
}

/// Rounds twice, which is far quicker than a software fma and is a case that the harness must accept.
template <class Real>
void multiply_add(std::size_t threads, void** arguments) {
  const std::size_t elements = threads * cuda::fma_chains;
  auto* target = argument<Real*>(arguments, 1);
  const auto factor = argument<Real>(arguments, 3);
  const auto addend = argument<Real>(arguments, 4);
  std::memcpy(target, argument<Real*>(arguments, 0), elements * sizeof(Real));
  for (unsigned round = argument<unsigned>(arguments, 2) * bench::fma_step; round != 0; --round) {
    for (std::size_t i = 0; i < elements; ++i) target[i] = target[i] * factor + addend;
  }
}

void run_kernel(const std::string& name, std::size_t threads, void** arguments) {
  auto* first = argument<std::uint32_t*>(arguments, 0);
  if (name == "fma32") multiply_add<float>(threads, arguments);
  if (name == "fma64") multiply_add<double>(threads, arguments);
  if (name == "count_launch" && threads != 0) ++*first;
  if (name == "copy_words")
    std::memcpy(argument<void*>(arguments, 1), first, threads * cuda::copy_accesses * 16);
  if (name == "read_words") {
    std::uint32_t sum = 0;
    for (std::size_t i = 0; i < threads * cuda::read_accesses * 4; ++i) sum += first[i];
    *argument<std::uint32_t*>(arguments, 1) += sum;
  }
  if (name == "write_words") {
    const auto seed = argument<std::uint32_t>(arguments, 1);
    for (std::uint32_t i = 0; i < threads * cuda::write_accesses * 4; ++i)
      first[i] = bench::pattern_word(i, seed);
  }
}

int allocate(void** pointer, std::size_t bytes) {
  *pointer = std::calloc(bytes, 1);
  return *pointer != nullptr ? 0 : 2;
}

int release(void* pointer) {
  std::free(pointer);
  return 0;
}

int copy(void* target, const void* source, std::size_t bytes) {
  std::memcpy(target, source, bytes - (script().has("short_copies") && bytes > (1U << 20U) ? 4096 : 0));
  return 0;
}

}  // namespace

STAND_IN_EXPORT int cuDevicePrimaryCtxRetain(void** context, int /*device*/) {
  stand_in::reach("context");
  *context = &script();
  return 0;
}
STAND_IN_EXPORT int cuDevicePrimaryCtxRelease_v2(int /*device*/) { return 0; }
STAND_IN_EXPORT int cuCtxSetCurrent(void* /*context*/) { return 0; }

/// Takes a fatbin unless the script plays an old driver, and PTX that has the kernels.
STAND_IN_EXPORT int cuModuleLoadData(void** module, const char* image) {
  *module = &script();
  if (std::memcmp(image, "\x50\xed\x55\xba", 4) == 0) return script().has("ptx_only") ? 209 : 0;
  return std::strstr(image, ".entry count_launch") != nullptr ? 0 : 200;
}

STAND_IN_EXPORT int cuModuleGetFunction(void** function, void* /*module*/, const char* name) {
  *function = new std::string(name);
  return 0;
}

STAND_IN_EXPORT int cuMemGetInfo_v2(std::size_t* free, std::size_t* total) {
  *free = *total = script().number("free_memory", 64U << 20U);
  return 0;
}
STAND_IN_EXPORT int cuMemAlloc_v2(void** pointer, std::size_t bytes) { return allocate(pointer, bytes); }
STAND_IN_EXPORT int cuMemAllocHost_v2(void** pointer, std::size_t bytes) { return allocate(pointer, bytes); }
STAND_IN_EXPORT int cuMemFree_v2(void* pointer) { return release(pointer); }
STAND_IN_EXPORT int cuMemFreeHost(void* pointer) { return release(pointer); }
STAND_IN_EXPORT int cuMemcpyHtoDAsync_v2(void* target, const void* source, std::size_t bytes,
                                         void* /*stream*/) {
  return copy(target, source, bytes);
}
STAND_IN_EXPORT int cuMemcpyDtoHAsync_v2(void* target, const void* source, std::size_t bytes,
                                         void* /*stream*/) {
  return copy(target, source, bytes);
}

STAND_IN_EXPORT int cuStreamCreate(void** /*stream*/, unsigned /*flags*/) { return 0; }
STAND_IN_EXPORT int cuStreamSynchronize(void* /*stream*/) { return 0; }

STAND_IN_EXPORT int cuEventCreate(Clock::time_point** event, unsigned /*flags*/) {
  *event = new Clock::time_point;
  return 0;
}

STAND_IN_EXPORT int cuEventRecord(Clock::time_point* event, void* /*stream*/) {
  *event = Clock::now();
  return 0;
}

STAND_IN_EXPORT int cuEventElapsedTime(float* milliseconds, const Clock::time_point* start,
                                       const Clock::time_point* end) {
  *milliseconds = std::chrono::duration<float, std::milli>(*end - *start).count() *
                  static_cast<float>(script().number("timer_percent", 100)) / 100;
  return 0;
}

STAND_IN_EXPORT int cuLaunchKernel(const std::string* name, unsigned blocks, unsigned /*grid_y*/,
                                   unsigned /*grid_z*/, unsigned threads, unsigned /*block_y*/,
                                   unsigned /*block_z*/, unsigned /*shared_bytes*/, void* /*stream*/,
                                   void** arguments, void** /*extra*/) {
  stand_in::reach(*name);
  if (script().text("launch_error") == *name) return 719;
  run_kernel(*name, std::size_t{blocks - (script().text("wrong_kernel") == *name ? 1 : 0)} * threads,
             arguments);
  return 0;
}
