// libnvidia-ml.so.1. A device with "slice_of = N" is a MIG slice of device N, at "place".

#include <algorithm>
#include <cstring>

#include "script.hpp"

namespace {

using stand_in::script;
using stand_in::Section;

constexpr int not_supported = 3;
constexpr int not_found = 6;

int give(const Section& section, const char* key, unsigned* value) {
  *value = section.u32(key);
  return section.has(key) ? 0 : not_supported;
}

int give(const Section& section, const char* key, char* text, unsigned size) {
  stand_in::copy_text(section.text(key), text, size);
  return 0;
}

}  // namespace

STAND_IN_EXPORT int nvmlInit_v2() {
  stand_in::reach("start");
  return static_cast<int>(script().u32("init_error"));
}

STAND_IN_EXPORT int nvmlSystemGetDriverVersion(char* text, unsigned size) {
  return give(script(), "version", text, size);
}

STAND_IN_EXPORT int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = static_cast<unsigned>(
      std::ranges::count_if(script().devices, [](const Section& device) { return !device.has("slice_of"); }));
  return 0;
}

STAND_IN_EXPORT int nvmlDeviceGetHandleByIndex_v2(unsigned index, const Section** device) {
  *device = &script().devices.at(index);
  return static_cast<int>((*device)->u32("error"));
}

/// By the offsets in nvml.h.
STAND_IN_EXPORT int nvmlDeviceGetPciInfo_v3(const Section* device, char* info) {
  const auto wide = device->numbers("pci");
  const std::vector<unsigned> fields(wide.begin(), wide.end());
  std::memcpy(info + 16, fields.data(), 4 * fields.size());
  return give(*device, "bus_id", info + 36, 32);
}

STAND_IN_EXPORT int nvmlDeviceGetMemoryInfo(const Section* device, std::uint64_t* total) {
  *total = device->number("memory");
  return 0;
}

STAND_IN_EXPORT int nvmlDeviceGetMaxClockInfo(const Section* device, int clock, unsigned* megahertz) {
  return give(*device, clock == 1 ? "sm_clock" : "other_clock", megahertz);
}

STAND_IN_EXPORT int nvmlDeviceGetMigDeviceHandleByIndex(const Section* device, unsigned place,
                                                        const Section** slice) {
  for (const Section& each : script().devices) {
    *slice = &each;
    if (each.has("slice_of") && &script().devices.at(each.number("slice_of")) == device &&
        each.u32("place") == place)
      return 0;
  }
  return not_found;
}

STAND_IN_EXPORT int nvmlDeviceGetAttributes_v2(const Section* slice, unsigned* multiprocessors) {
  return give(*slice, "sms", multiprocessors);
}
STAND_IN_EXPORT int nvmlDeviceGetName(const Section* device, char* text, unsigned size) {
  return give(*device, "name", text, size);
}
STAND_IN_EXPORT int nvmlDeviceGetUUID(const Section* device, char* text, unsigned size) {
  return give(*device, "uuid", text, size);
}
STAND_IN_EXPORT int nvmlDeviceGetMaxMigDeviceCount(const Section* device, unsigned* count) {
  return give(*device, "places", count);
}
STAND_IN_EXPORT int nvmlDeviceGetGpuMaxPcieLinkGeneration(const Section* device, unsigned* gen) {
  return give(*device, "card_gen", gen);
}
STAND_IN_EXPORT int nvmlDeviceGetMaxPcieLinkGeneration(const Section* device, unsigned* gen) {
  return give(*device, "slot_gen", gen);
}
STAND_IN_EXPORT int nvmlDeviceGetMaxPcieLinkWidth(const Section* device, unsigned* width) {
  return give(*device, "slot_width", width);
}
