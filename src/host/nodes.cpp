#include "host/nodes.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "os/files.hpp"

namespace sextant::host {
namespace {

void add_names(std::vector<std::string>& to, const std::vector<std::string>& names, std::string_view start,
               const std::string& prefix = "") {
  for (const std::string& name : names) {
    if (name.starts_with(start)) to.push_back(prefix + name);
  }
}

void read_interfaces(const os::Directory& directory, Device& nic) {
  constexpr std::uint32_t virtio = 0x1af4;
  nic.interfaces = directory.list("net");
  if (nic.pci && nic.pci->vendor_id == virtio) {
    for (const std::string& name : directory.list(".")) {
      if (name.starts_with("virtio")) add_names(nic.interfaces, directory.list(name + "/net"), "");
    }
  }
  add_names(nic.interfaces, directory.list("infiniband"), "");
  add_names(nic.nodes, directory.list("infiniband_verbs"), "uverbs", "/dev/infiniband/");
}

std::vector<std::string> nodes_of(const std::string& root, const os::Directory& directory,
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
  add_names(nodes, directory.list("drm"), "renderD", "/dev/dri/");
  add_names(nodes, directory.list("accel"), "accel", "/dev/accel/");
  if (device.kernel_driver == "amdgpu" && !nodes.empty() && os::is_directory(root + "/sys/class/kfd")) {
    nodes.emplace_back("/dev/kfd");
  }
  return nodes;
}

}  // namespace

void read_nodes(const std::string& root, const os::Directory& directory, Device& device) {
  if (device.kind == DeviceKind::nic) {
    read_interfaces(directory, device);
  } else {
    device.nodes = nodes_of(root, directory, device);
  }
  // A captured tree may have no dev/ at all, which says nothing of the nodes.
  if (!device.nodes.empty() && os::is_directory(root + "/dev")) {
    device.permitted = std::ranges::all_of(device.nodes, [&](const std::string& node) {
      return ::faccessat(AT_FDCWD, (root + node).c_str(), R_OK | W_OK, AT_EACCESS) == 0;
    });
  }
}

}  // namespace sextant::host
