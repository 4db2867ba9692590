#include "host/nodes.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "os/files.hpp"

namespace sextant::host {
namespace {

void add_names(std::vector<std::string>& to, const std::string& directory, std::string_view start,
               const std::string& prefix = "") {
  for (const std::string& name : os::list_directory(directory)) {
    if (name.starts_with(start)) to.push_back(prefix + name);
  }
}

std::vector<std::string> nodes_of(const std::string& root, const std::string& directory,
                                  const Device& device) {
  std::vector<std::string> nodes;
  // CUDA needs none of the render nodes that NVIDIA's driver may also make.
  if (device.kernel_driver == "nvidia" && device.pci) {
    const std::string information =
        root + "/proc/driver/nvidia/gpus/" + to_string(device.pci->address) + "/information";
    if (const auto minor = os::read_field(information, "Device Minor"))
      nodes = {"/dev/nvidia" + *minor, "/dev/nvidiactl"};
    return nodes;
  }
  add_names(nodes, directory + "/drm", "renderD", "/dev/dri/");
  add_names(nodes, directory + "/accel", "accel", "/dev/accel/");
  add_names(nodes, directory + "/infiniband_verbs", "uverbs", "/dev/infiniband/");
  if (device.kernel_driver == "amdgpu" && !nodes.empty() && os::is_directory(root + "/sys/class/kfd")) {
    nodes.emplace_back("/dev/kfd");
  }
  return nodes;
}

}  // namespace

void read_nodes(const std::string& root, const std::string& directory, Device& device) {
  if (const auto driver = os::read_link(directory + "/driver")) device.kernel_driver = os::base_name(*driver);
  device.nodes = nodes_of(root, directory, device);
  // A captured tree may have no dev/ at all, which says nothing of the nodes.
  if (!device.nodes.empty() && os::is_directory(root + "/dev")) {
    device.permitted = std::ranges::all_of(device.nodes, [&](const std::string& node) {
      return ::faccessat(AT_FDCWD, (root + node).c_str(), R_OK | W_OK, AT_EACCESS) == 0;
    });
  }
  if (device.kind != DeviceKind::nic) return;
  std::vector<std::string> owners{directory};
  add_names(owners, directory, "virtio", directory + "/");
  for (const std::string& owner : owners) add_names(device.interfaces, owner + "/net", "");
  add_names(device.interfaces, directory + "/infiniband", "");
}

}  // namespace sextant::host
