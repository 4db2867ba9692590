// A Vulkan driver that describes its devices and makes none. A struct that a device does not offer aborts it.

#include <vulkan/vk_icd.h>

#include <algorithm>
#include <cstdlib>

#include "script.hpp"

namespace {

using stand_in::copy_text;
using stand_in::script;
using stand_in::Section;

struct Handle {
  std::uintptr_t loader_data = ICD_LOADER_MAGIC;
  const Section* section = nullptr;
};

const Section& section_of(VkPhysicalDevice device) { return *reinterpret_cast<Handle*>(device)->section; }

template <class Item>
VkResult give(const std::vector<Item>& all, std::uint32_t* count, Item* items) {
  *count = std::min(items == nullptr ? UINT32_MAX : *count, static_cast<std::uint32_t>(all.size()));
  if (items != nullptr) std::copy_n(all.begin(), *count, items);
  return VK_SUCCESS;
}

VkResult instance_version(std::uint32_t* version) {
  *version = VK_API_VERSION_1_3;
  return VK_SUCCESS;
}

VkResult instance_extensions(const char* /*layer*/, std::uint32_t* count, VkExtensionProperties* items) {
  return give({}, count, items);
}

VkResult create_instance(const VkInstanceCreateInfo* /*wanted*/, const VkAllocationCallbacks* /*allocator*/,
                         VkInstance* instance) {
  stand_in::reach("start");
  if (std::getenv("DISPLAY") != nullptr) std::abort();
  static Handle handle;
  *instance = reinterpret_cast<VkInstance>(&handle);
  return VK_SUCCESS;
}

VkResult list_devices(VkInstance /*instance*/, std::uint32_t* count, VkPhysicalDevice* items) {
  static std::vector<Handle> handles(script().devices.size());
  std::vector<VkPhysicalDevice> all;
  for (std::size_t i = 0; i < handles.size(); ++i) {
    handles[i].section = &script().devices[i];
    all.push_back(reinterpret_cast<VkPhysicalDevice>(&handles[i]));
  }
  return give(all, count, items);
}

VkResult device_extensions(VkPhysicalDevice device, const char* /*layer*/, std::uint32_t* count,
                           VkExtensionProperties* items) {
  std::vector<VkExtensionProperties> all;
  for (const auto& [key, name] : {std::pair{"pci", VK_EXT_PCI_BUS_INFO_EXTENSION_NAME},
                                  {"sms", VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME}}) {
    if (section_of(device).has(key))
      copy_text(name, all.emplace_back().extensionName, VK_MAX_EXTENSION_NAME_SIZE);
  }
  return give(all, count, items);
}

void properties(VkPhysicalDevice device, VkPhysicalDeviceProperties* into) {
  const Section& section = section_of(device);
  *into = {VK_MAKE_API_VERSION(0, 1, section.u32("minor", 3), 0), 1, section.u32("vendor_id"),
           section.u32("device_id"), static_cast<VkPhysicalDeviceType>(section.u32("type", 2))};
  copy_text(section.text("name"), into->deviceName, sizeof(into->deviceName));
  into->limits.maxComputeSharedMemorySize = 49152;
  into->limits.maxComputeWorkGroupInvocations = 1024;
}

void fill(const Section& section, VkBaseOutStructure* into) {
  const std::uint32_t minor = section.u32("minor", 3);
  if (into->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES && minor >= 1) {
    auto* id = reinterpret_cast<VkPhysicalDeviceIDProperties*>(into);
    std::ranges::copy(section.bytes("uuid"), id->deviceUUID);
    std::ranges::copy(script().bytes("driver_uuid"), id->driverUUID);
  } else if (into->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES && minor >= 1) {
    reinterpret_cast<VkPhysicalDeviceSubgroupProperties*>(into)->subgroupSize = 32;
  } else if (into->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES && minor >= 1) {
    reinterpret_cast<VkPhysicalDeviceMaintenance3Properties*>(into)->maxMemoryAllocationSize = UINT64_MAX;
  } else if (into->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES && minor >= 2) {
    auto* driver = reinterpret_cast<VkPhysicalDeviceDriverProperties*>(into);
    driver->driverID = static_cast<VkDriverId>(script().u32("driver_id", VK_DRIVER_ID_NVIDIA_PROPRIETARY));
    copy_text(script().text("version"), driver->driverInfo, sizeof(driver->driverInfo));
  } else if (into->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT &&
             section.has("pci")) {
    reinterpret_cast<VkPhysicalDevicePCIBusInfoPropertiesEXT*>(into)->pciBus = section.u32("pci");
  } else if (into->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV &&
             section.has("sms")) {
    reinterpret_cast<VkPhysicalDeviceShaderSMBuiltinsPropertiesNV*>(into)->shaderSMCount = section.u32("sms");
  } else {
    std::abort();
  }
}

void properties2(VkPhysicalDevice device, VkPhysicalDeviceProperties2* into) {
  properties(device, &into->properties);
  for (auto* next = static_cast<VkBaseOutStructure*>(into->pNext); next != nullptr; next = next->pNext)
    fill(section_of(device), next);
}

void features(VkPhysicalDevice device, VkPhysicalDeviceFeatures* into) {
  *into = {.shaderFloat64 = section_of(device).u32("fp64")};
}

/// "heaps" has each one's size and flags.
void memory(VkPhysicalDevice device, VkPhysicalDeviceMemoryProperties* into) {
  *into = {};
  const auto numbers = section_of(device).numbers("heaps");
  for (std::size_t i = 0; i + 1 < numbers.size(); i += 2)
    into->memoryHeaps[into->memoryHeapCount++] = {numbers[i], static_cast<VkMemoryHeapFlags>(numbers[i + 1])};
}

void nothing() {}

}  // namespace

STAND_IN_EXPORT VkResult vk_icdNegotiateLoaderICDInterfaceVersion(std::uint32_t* version) {
  *version = std::min(*version, 5U);
  return VK_SUCCESS;
}

STAND_IN_EXPORT PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance /*instance*/, const char* name) {
  const auto any = [](auto* function) { return reinterpret_cast<PFN_vkVoidFunction>(function); };
  static const std::map<std::string, PFN_vkVoidFunction> functions{
      {"vkEnumerateInstanceVersion", any(instance_version)},
      {"vkEnumerateInstanceExtensionProperties", any(instance_extensions)},
      {"vkCreateInstance", any(create_instance)},
      {"vkEnumeratePhysicalDevices", any(list_devices)},
      {"vkEnumerateDeviceExtensionProperties", any(device_extensions)},
      {"vkGetPhysicalDeviceProperties", any(properties)},
      {"vkGetPhysicalDeviceProperties2", any(properties2)},
      {"vkGetPhysicalDeviceFeatures", any(features)},
      {"vkGetPhysicalDeviceMemoryProperties", any(memory)},
      // The loader takes no driver without these.
      {"vkDestroyInstance", nothing},
      {"vkCreateDevice", nothing},
      {"vkGetDeviceProcAddr", nothing},
      {"vkGetPhysicalDeviceFormatProperties", nothing},
      {"vkGetPhysicalDeviceImageFormatProperties", nothing},
      {"vkGetPhysicalDeviceSparseImageFormatProperties", nothing},
      {"vkGetPhysicalDeviceQueueFamilyProperties", nothing}};
  const auto found = functions.find(name);
  return found == functions.end() ? nullptr : found->second;
}
