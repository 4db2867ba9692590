// An OpenCL ICD that answers queries and runs nothing. A device's keys are the queries' names.

#include <CL/cl_icd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "script.hpp"

namespace {

using stand_in::script;
using stand_in::Section;

struct Object {
  const cl_icd_dispatch* table;
  const Section* section;
};

enum class Type : std::uint8_t { text, u32, u64, bytes };

#define QUERY(name, type)       \
  {                             \
    name, { #name, Type::type } \
  }
using Query = std::pair<cl_uint, std::pair<const char*, Type>>;
constexpr auto queries = std::to_array<Query>({
    QUERY(CL_DEVICE_TYPE, u64),
    QUERY(CL_DEVICE_NAME, text),
    QUERY(CL_DEVICE_VENDOR, text),
    QUERY(CL_DEVICE_VENDOR_ID, u32),
    QUERY(CL_DRIVER_VERSION, text),
    QUERY(CL_DEVICE_EXTENSIONS, text),
    QUERY(CL_DEVICE_MAX_COMPUTE_UNITS, u32),
    QUERY(CL_DEVICE_MAX_CLOCK_FREQUENCY, u32),
    QUERY(CL_DEVICE_MAX_WORK_GROUP_SIZE, u64),
    QUERY(CL_DEVICE_GLOBAL_MEM_SIZE, u64),
    QUERY(CL_DEVICE_LOCAL_MEM_SIZE, u64),
    QUERY(CL_DEVICE_DOUBLE_FP_CONFIG, u64),
    QUERY(CL_DEVICE_HOST_UNIFIED_MEMORY, u32),
    QUERY(CL_DEVICE_SVM_CAPABILITIES, u64),
    QUERY(CL_DEVICE_UUID_KHR, bytes),
    QUERY(CL_DEVICE_PCI_BUS_INFO_KHR, u32),
    QUERY(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, u32),
    QUERY(CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV, u32),
    QUERY(CL_DEVICE_WARP_SIZE_NV, u32),
    {0x4008, {"CL_DEVICE_PCI_BUS_ID_NV", Type::u32}},
    {0x4009, {"CL_DEVICE_PCI_SLOT_ID_NV", Type::u32}},
    {0x400A, {"CL_DEVICE_PCI_DOMAIN_ID_NV", Type::u32}},
    QUERY(CL_DEVICE_TOPOLOGY_AMD, u32),
    QUERY(CL_DEVICE_BOARD_NAME_AMD, text),
    QUERY(CL_DEVICE_WAVEFRONT_WIDTH_AMD, u32),
    QUERY(CL_DEVICE_ID_INTEL, u32),
    QUERY(CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL, u32),
    QUERY(CL_DEVICE_SUB_GROUP_SIZES_INTEL, u64),
    QUERY(CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL, u64),
    QUERY(CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL, u64),
    QUERY(CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL, u64),
    QUERY(CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL, u64),
});

cl_int give(const void* answer, std::size_t length, std::size_t size, void* value, std::size_t* needed) {
  if (needed != nullptr) *needed = length;
  if (value == nullptr) return CL_SUCCESS;
  if (size < length) return CL_INVALID_VALUE;
  std::memcpy(value, answer, length);
  return CL_SUCCESS;
}

cl_int platform_info(cl_platform_id /*platform*/, cl_platform_info query, std::size_t size, void* value,
                     std::size_t* needed) {
  std::string text = "Stand-in";
  if (query == CL_PLATFORM_VERSION) text = "OpenCL 1.2 stand-in";
  if (query == CL_PLATFORM_EXTENSIONS) text = "cl_khr_icd";
  if (query > CL_PLATFORM_EXTENSIONS && query != CL_PLATFORM_ICD_SUFFIX_KHR) return CL_INVALID_VALUE;
  return give(text.c_str(), text.size() + 1, size, value, needed);
}

cl_int device_info(cl_device_id device, cl_device_info code, std::size_t size, void* value,
                   std::size_t* needed) {
  stand_in::reach("query");
  const Section& section = *reinterpret_cast<const Object*>(device)->section;
  const auto* query = std::ranges::find(queries, code, &Query::first);
  if (section.has("error")) return static_cast<cl_int>(section.u32("error"));
  if (query == queries.end() || !section.has(query->second.first)) return CL_INVALID_VALUE;
  const auto& [name, type] = query->second;
  if (section.text("oversized") == name && needed != nullptr) {
    *needed = SIZE_MAX / 2;
    return CL_SUCCESS;
  }
  if (type == Type::text)
    return give(section.text(name).c_str(), section.text(name).size() + 1, size, value, needed);
  if (type == Type::bytes)
    return give(section.bytes(name).data(), section.bytes(name).size(), size, value, needed);
  const auto wide = section.numbers(name);
  if (code == CL_DEVICE_TOPOLOGY_AMD) {
    cl_device_topology_amd topology{};
    topology.pcie = {.type = 1,
                     .bus = static_cast<cl_char>(wide[0]),
                     .device = static_cast<cl_char>(wide[1]),
                     .function = static_cast<cl_char>(wide[2])};
    return give(&topology, sizeof(topology), size, value, needed);
  }
  const std::vector<cl_uint> narrow(wide.begin(), wide.end());
  return type == Type::u32 ? give(narrow.data(), 4 * narrow.size(), size, value, needed)
                           : give(wide.data(), 8 * wide.size(), size, value, needed);
}

cl_icd_dispatch table{};
Object platform{&table, nullptr};
std::vector<Object> devices;

cl_int device_ids(cl_platform_id /*platform*/, cl_device_type /*type*/, cl_uint room, cl_device_id* ids,
                  cl_uint* count) {
  if (devices.empty()) return CL_DEVICE_NOT_FOUND;
  if (count != nullptr) *count = script().u32("device_count", static_cast<cl_uint>(devices.size()));
  for (std::size_t i = 0; i < room && i < devices.size(); ++i)
    ids[i] = reinterpret_cast<cl_device_id>(&devices[i]);
  return CL_SUCCESS;
}

void* function_for_platform(cl_platform_id /*platform*/, const char* name) {
  const std::string wanted = name;
  if (wanted == "clGetPlatformInfo") return reinterpret_cast<void*>(platform_info);
  if (wanted == "clGetDeviceIDs") return reinterpret_cast<void*>(device_ids);
  return wanted == "clGetDeviceInfo" ? reinterpret_cast<void*>(device_info) : nullptr;
}

cl_int platform_ids(cl_uint room, cl_platform_id* ids, cl_uint* count) {
  stand_in::reach("start");
  if (script().has("init_error")) return static_cast<cl_int>(script().u32("init_error"));
  if (script().has("icd2")) {
    std::memcpy(static_cast<void*>(&table.clGetPlatformIDs), "13LCNEPO", 8);  // "OPENCL31", little-endian.
  } else {
    table.clGetPlatformInfo = platform_info;
    table.clGetDeviceIDs = device_ids;
    table.clGetDeviceInfo = device_info;
  }
  for (std::size_t i = devices.size(); i < script().devices.size(); ++i)
    devices.push_back({&table, &script().devices[i]});
  if (count != nullptr) *count = 1;
  if (room > 0) ids[0] = reinterpret_cast<cl_platform_id>(&platform);
  return CL_SUCCESS;
}

}  // namespace

STAND_IN_EXPORT void* clGetExtensionFunctionAddress(const char* name) {
  const std::string wanted = name;
  if (wanted == "clIcdGetPlatformIDsKHR") return reinterpret_cast<void*>(platform_ids);
  if (wanted == "clIcdGetFunctionAddressForPlatformKHR")
    return reinterpret_cast<void*>(function_for_platform);
  return wanted == "clGetPlatformInfo" ? reinterpret_cast<void*>(platform_info) : nullptr;
}
