/* Asks for the NPU extension from C, through the real loader, as the specification shows. */
#include <sextant/ze_npu_properties.h>
#include <stdio.h>

int main(void) {
  uint32_t count = 1;
  ze_driver_handle_t driver = NULL;
  ze_device_handle_t device = NULL;
  ze_device_npu_properties_ext_t npu = {0};
  ze_device_properties_t base = {0};
  if (zeInit(0) || zeDriverGet(&count, &driver) || zeDeviceGet(driver, &count, &device)) return 1;
  npu.stype = ZE_STRUCTURE_TYPE_DEVICE_NPU_PROPERTIES_EXT;
  base.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES;
  base.pNext = &npu;
  if (zeDeviceGetProperties(device, &base)) return 1;
  printf("%s %x: %u tiles, compiler %u.%u\n", ZE_DEVICE_NPU_PROPERTIES_EXT_NAME,
         ZE_DEVICE_NPU_PROPERTIES_EXT_VERSION_CURRENT, npu.tileCount, ZE_MAJOR_VERSION(npu.compilerVersion),
         ZE_MINOR_VERSION(npu.compilerVersion));
  return 0;
}
