#include "host/survey.hpp"

#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <map>

#include "analysis/hardware.hpp"
#include "analysis/masks.hpp"
#include "host/classify.hpp"
#include "host/links.hpp"
#include "host/nodes.hpp"
#include "host/pci_ids.hpp"
#include "model/identity.hpp"
#include "os/cpu_list.hpp"
#include "os/environment.hpp"
#include "os/files.hpp"
#include "os/text.hpp"

namespace sextant::host {
namespace {

/// `prefix` ends in "max" or "current". Speeds read "8 GT/s", "8.0 GT/s PCIe" or "Unknown speed".
std::optional<Link> read_link_files(const std::string& prefix) {
  constexpr std::array<std::string_view, 6> whole_gigatransfers{"2", "5", "8", "16", "32", "64"};
  const auto words = split(os::read_attribute(prefix + "_link_speed").value_or(""), ". G");
  const auto* speed = std::ranges::find(whole_gigatransfers, words.empty() ? "" : words.front());
  return pcie_link(speed - whole_gigatransfers.begin() + 1,
                   os::read_number(prefix + "_link_width").value_or(0));
}

void read_locality(const std::string& directory, Device& device) {
  device.numa_node = os::read_number(directory + "/numa_node");  // "-1" is no number here.
  if (device.numa_node) device.numa_source = "sysfs";
  auto cpus = os::parse_cpu_list(os::read_attribute(directory + "/local_cpulist").value_or(""));
  if (cpus.empty()) cpus = os::parse_cpu_mask(os::read_attribute(directory + "/local_cpus").value_or(""));
  device.cpus = non_empty(os::format_cpu_list(cpus));
}

std::optional<std::uint64_t> read_npu_clock(const std::string& directory) {
  for (const char* file : {"/freq/hw_max_freq", "/npu_max_frequency_mhz"}) {
    if (const auto megahertz = os::read_number(directory + file); megahertz > 0U)
      return *megahertz * 1'000'000ULL;
  }
  return std::nullopt;
}

class PciScan {
 public:
  explicit PciScan(std::string root) : root_(std::move(root)) {}

  void run(HostReport& report) {
    for (const std::string& name : os::list_directory(directory_of(""))) {
      const auto address = parse_pci_address(name);
      const auto class_code = os::read_number(directory_of(name) + "/class", 16);
      if (!address || !may_be_device(class_code.value_or(0))) continue;
      const PciFunction function = identify(*address, directory_of(name));
      if (const auto kind = kind_of(function, directory_of(name)))
        report.devices.push_back(describe(function, *kind, name));
    }
    for (const auto& [address, function] : functions_) report.fabric.functions.push_back(function);
  }

 private:
  [[nodiscard]] std::string directory_of(const std::string& name) const {
    return root_ + "/sys/bus/pci/devices/" + name;
  }

  static PciFunction identify(const PciAddress& address, const std::string& directory) {
    return {.address = address,
            .class_code = os::read_number(directory + "/class", 16),
            .vendor_id = os::read_number(directory + "/vendor", 16),
            .device_id = os::read_number(directory + "/device", 16)};
  }

  /// An NPU that is newer than the tables is known by its kernel driver.
  static std::optional<DeviceKind> kind_of(const PciFunction& function, const std::string& directory) {
    const std::string driver = os::base_name(os::read_link(directory + "/driver").value_or(""));
    if (driver == "intel_vpu" || driver == "amdxdna") return DeviceKind::npu;
    return classify(function);
  }

  /// The function and the bridges above it, nearest first. Parentage is the directories', not the bus
  /// numbers'.
  std::vector<const PciFunction*> read_chain(const PciAddress& address, const std::string& name) {
    std::vector<PciAddress> path;
    std::optional<std::string> root_complex;
    for (const std::string& step : split(os::read_link(directory_of(name)).value_or(""), "/")) {
      if (step.starts_with("pci") && contains(step, ":")) {
        root_complex = step.substr(3);
        path.clear();
      } else if (const auto bridge = parse_pci_address(step); bridge && bridge != address) {
        path.push_back(*bridge);
      }
    }
    path.push_back(address);

    std::vector<const PciFunction*> chain;
    std::string directory = directory_of(name);
    for (auto step = path.rbegin(); step != path.rend(); ++step, directory += "/..") {
      const auto [entry, is_new] = functions_.try_emplace(*step);
      PciFunction& function = entry->second;
      if (is_new) {
        function = identify(*step, directory);
        if (step + 1 != path.rend()) function.parent = *(step + 1);
        function.root = root_complex;
        function.max_link = read_link_files(directory + "/max");
        function.current_link = read_link_files(directory + "/current");
      }
      chain.push_back(&function);
    }
    return chain;
  }

  Device describe(const PciFunction& function, DeviceKind kind, const std::string& name) {
    Device device;
    device.kind = kind;
    device.pci = links_of(read_chain(function.address, name), kind);
    if (function.vendor_id) {
      device.vendor = vendor_name(function.vendor_id);
      if (!device.vendor) device.vendor = names_.vendor(*function.vendor_id);
      if (function.device_id) device.name = names_.device(*function.vendor_id, *function.device_id);
    }
    if (const auto* model = hardware::npu_model(function.vendor_id, function.device_id)) {
      device.name = std::string(model->platform) + " NPU";
    }
    if (kind == DeviceKind::npu) device.max_clock_hz = read_npu_clock(directory_of(name));
    read_locality(directory_of(name), device);
    read_nodes(root_, directory_of(name), device);
    return device;
  }

  std::string root_;
  std::map<PciAddress, PciFunction> functions_;
  PciIds names_;
};

/// The accelerators of a system on a chip, which are on no PCI bus.
void add_platform_accelerators(const std::string& root, std::vector<Device>& devices) {
  const std::string accelerators = root + "/sys/class/accel/";
  for (const std::string& name : os::list_directory(accelerators)) {
    const auto directory = os::real_path(accelerators + name + "/device");
    if (!directory || os::base_name(os::read_link(*directory + "/subsystem").value_or("")) != "platform")
      continue;
    Device& device = devices.emplace_back();
    device.kind = DeviceKind::accelerator;
    device.name = os::base_name(*directory);
    read_nodes(root, *directory, device);
  }
}

Host read_host(const std::string& root) {
  Host host;
  if (root.empty()) {
    host.name = own_name();
    host.allowed_cpus = non_empty(os::format_cpu_list(os::allowed_cpus()));
  } else {
    host.sysroot = root;
    host.name = os::read_attribute(root + "/proc/sys/kernel/hostname");
    if (!host.name) host.name = os::read_attribute(root + "/etc/hostname");
    host.allowed_cpus = os::read_field(root + "/proc/self/status", "Cpus_allowed_list");
  }
  for (const char* name : mask_variables) {
    if (const auto value = os::variable(name)) host.masks[name] = *value;
  }
  return host;
}

std::optional<bool> is_virtual(const std::string& root, const Fabric& fabric) {
  if (std::ranges::any_of(fabric.functions, [](const PciFunction& function) {
        return function.class_code.value_or(0) >> 8U == 0x0604 && is_emulated_bridge(function);
      })) {
    return true;
  }
  const auto flags = os::read_field(root + "/proc/cpuinfo", "flags");
  if (!flags) return std::nullopt;
  return contains(" " + *flags + " ", " hypervisor ");
}

}  // namespace

std::optional<std::string> own_name() {
  utsname system{};
  return ::uname(&system) == 0 ? non_empty(system.nodename) : std::nullopt;
}

HostReport survey(const std::string& root) {
  HostReport report{.host = read_host(root)};
  PciScan(root).run(report);
  add_platform_accelerators(root, report.devices);
  report.fabric.is_virtual = is_virtual(root, report.fabric);
  return report;
}

}  // namespace sextant::host
