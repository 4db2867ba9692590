// libcuda.so.1: memory, events and sextant's kernels, all done at once on the host. The script can spoil
// them:
//   wrong_kernel  that kernel leaves out its last block;  timer_percent  scales event times;
//   launch_error  that kernel's launch fails;             short_copies   large copies stop a page short;
//   wrong_after   wrong_kernel is right for that many launches.

#include <chrono>
#include <cstdlib>
#include <cstring>

#include "cuda_kernels.hpp"
#include "script.hpp"

namespace {

using stand_in::script;
using Clock = std::chrono::steady_clock;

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

/// Takes a fatbin unless the script plays an old driver, and PTX of one kernel.
STAND_IN_EXPORT int cuModuleLoadData(void** module, const char* image) {
  *module = &script();
  if (std::memcmp(image, "\x50\xed\x55\xba", 4) == 0) return script().has("ptx_only") ? 209 : 0;
  const char* entry = std::strstr(image, ".entry ");
  return entry != nullptr && std::strstr(entry + 1, ".entry ") == nullptr ? 0 : 200;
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

STAND_IN_EXPORT int cuMemAllocManaged(void** pointer, std::size_t bytes, unsigned /*flags*/) {
  return allocate(pointer, bytes);
}
STAND_IN_EXPORT int cuMemsetD8Async(void* target, unsigned char value, std::size_t bytes, void* /*stream*/) {
  std::memset(target, value, bytes);
  return 0;
}

STAND_IN_EXPORT int cuDeviceCanAccessPeer(int* can, int /*device*/, int /*peer*/) {
  *can = script().has("peer_access") ? 1 : 0;
  return 0;
}
STAND_IN_EXPORT int cuCtxEnablePeerAccess(void* /*peer*/, unsigned /*flags*/) {
  return script().has("peer_access") ? 0 : 217;
}
STAND_IN_EXPORT int cuMemcpyPeerAsync(void* target, void* /*its_context*/, const void* source,
                                      void* /*context*/, std::size_t bytes, void* /*stream*/) {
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
  static std::uint64_t launches = 0;
  const bool is_wrong = script().text("wrong_kernel") == *name && ++launches > script().number("wrong_after");
  stand_in::run_kernel(*name, std::size_t{blocks - (is_wrong ? 1 : 0)} * threads, arguments);
  return 0;
}
