/* Level Zero's NPU device properties extension (API 1.18), for headers that do not have it yet.
 * With a header that has it, this file adds nothing.
 *
 * Chain the struct, zeroed, on ze_device_properties_t::pNext. Do so only for a ZE_DEVICE_TYPE_VPU device
 * whose driver lists the extension's name: Intel's NPU driver fails the whole call on a struct it does not
 * know. */
#ifndef SEXTANT_ZE_NPU_PROPERTIES_H
#define SEXTANT_ZE_NPU_PROPERTIES_H

#if defined(__has_include) && !defined(_ZE_API_H)
#if __has_include(<ze_api.h>)
#include <ze_api.h>
#endif
#endif
#ifndef _ZE_API_H
#include <level_zero/ze_api.h>
#endif

#ifndef ZE_DEVICE_NPU_PROPERTIES_EXT_NAME
#define ZE_DEVICE_NPU_PROPERTIES_EXT_NAME "ZE_extension_device_npu_properties"

/* This number is known only from drafts of the specification. No released header has confirmed it. */
#define ZE_STRUCTURE_TYPE_DEVICE_NPU_PROPERTIES_EXT ((ze_structure_type_t)0x00020049)

/* The names and the C style are the specification's. NOLINTBEGIN */
typedef enum _ze_device_npu_properties_ext_version_t {
  ZE_DEVICE_NPU_PROPERTIES_EXT_VERSION_1_0 = ZE_MAKE_VERSION(1, 0),
  ZE_DEVICE_NPU_PROPERTIES_EXT_VERSION_CURRENT = ZE_MAKE_VERSION(1, 0),
  ZE_DEVICE_NPU_PROPERTIES_EXT_VERSION_FORCE_UINT32 = 0x7fffffff
} ze_device_npu_properties_ext_version_t;

typedef struct _ze_device_npu_properties_ext_t {
  ze_structure_type_t stype;
  void* pNext;
  uint32_t tileCount;                  /* Enabled compute tiles. */
  uint32_t tileEnableMask;             /* One bit for each of them. */
  uint32_t totalShaveCount;            /* SHAVE vector processors in the device. */
  uint32_t int8x8MacsPerTile;          /* INT8 x INT8 multiply-accumulate units in a tile. */
  uint32_t totalDpuMacs;               /* The same, over all enabled tiles. */
  uint32_t numComputeEngines;          /* Engines that run graphs. */
  uint32_t numCopyEngines;             /* DMA engines. */
  uint64_t dpuClockRateHz;             /* The compute clock. */
  uint64_t timestampFreqHz;            /* Ticks a second of the global timestamp counter. */
  uint64_t nnSramSizeBytes;            /* On-chip memory. */
  uint32_t compilerVersion;            /* Packed by ZE_MAKE_VERSION. */
  uint32_t maxOVOpsetVersionSupported; /* The newest OpenVINO opset that the compiler takes. */
} ze_device_npu_properties_ext_t;
/* NOLINTEND */

#endif /* ZE_DEVICE_NPU_PROPERTIES_EXT_NAME */
#endif /* SEXTANT_ZE_NPU_PROPERTIES_H */
