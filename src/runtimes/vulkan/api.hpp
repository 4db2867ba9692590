#pragma once

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <string>

#include "sextant/result.hpp"

namespace sextant::vulkan {

struct Api {
  PFN_vkCreateInstance create_instance = nullptr;
  PFN_vkEnumeratePhysicalDevices enumerate_devices = nullptr;
  PFN_vkEnumerateDeviceExtensionProperties enumerate_extensions = nullptr;
  PFN_vkGetPhysicalDeviceProperties get_properties = nullptr;
  PFN_vkGetPhysicalDeviceProperties2 get_properties2 = nullptr;
  PFN_vkGetPhysicalDeviceFeatures get_features = nullptr;
  PFN_vkGetPhysicalDeviceMemoryProperties get_memory = nullptr;
};

/// Loads the loader for this one driver. The error is `unsupported` if there is no loader.
[[nodiscard]] Result<Api> load_for(const std::string& manifest);

}  // namespace sextant::vulkan
