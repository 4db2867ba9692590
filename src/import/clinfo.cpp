#include "import/clinfo.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <cstring>
#include <span>

#include "analysis/assemble.hpp"
#include "os/errors.hpp"
#include "os/text.hpp"
#include "os/try.hpp"
#include "runtimes/answers.hpp"
#include "runtimes/opencl/query_table.hpp"
#include "runtimes/opencl/translate.hpp"
#include "sextant/import.hpp"

// clinfo prints each answer for people. This turns them back into what a driver gives, so that one
// translation serves both.
namespace sextant::import {
namespace {

using opencl::Query;
using opencl::Shape;

/// A bit field or a version is an object with its "raw" value, and two enumerations are spelt out.
std::optional<std::uint64_t> number_in(const Json& json) {
  if (const Json* raw = find_member(json, "raw")) return raw->is_object() ? std::nullopt : number_in(*raw);
  if (json.is_boolean()) return json.get<bool>() ? 1 : 0;
  if (json.is_number_unsigned()) return json.get<std::uint64_t>();
  if (json.is_number_float()) {
    const double real = json.get<double>();
    return real >= 0 && real < 0x1p64 && std::floor(real) == real
               ? std::optional(static_cast<std::uint64_t>(real))
               : std::nullopt;
  }
  if (!json.is_string()) return std::nullopt;
  const std::string text = lower(trim(json.get<std::string>()));
  if (text == "cl_none" || text == "cl_false") return 0;
  if (text == "cl_read_only_cache" || text == "cl_local" || text == "cl_true") return 1;
  if (text == "cl_read_write_cache" || text == "cl_global") return 2;
  return parse_unsigned(text, text.starts_with("0x") ? 16 : 10);
}

/// From "PCI-E, 0000:03:00.0". clinfo writes a domain of zero for AMD's query, which has none.
std::optional<Value> packed_address(std::string text, bool is_amds) {
  text = text.substr(text.rfind(' ') + 1);
  auto address = parse_pci_address(text);
  if (!address && is_amds) address = parse_pci_address("0:" + text);
  if (!address) return std::nullopt;
  if (is_amds) {
    std::array<std::uint8_t, 24> topology{1};
    topology[21] = address->bus;
    topology[22] = address->device;
    topology[23] = address->function;
    return hex_of(topology);
  }
  const std::array<std::uint32_t, 4> fields{address->domain, address->bus, address->device,
                                            address->function};
  std::array<std::uint8_t, sizeof(fields)> bytes{};
  std::memcpy(bytes.data(), fields.data(), bytes.size());
  return hex_of(bytes);
}

std::optional<Value> versions_in(const Json& json) {
  if (!json.is_object()) return std::nullopt;
  std::vector<std::string> entries;
  for (const auto& [name, entry] : json.get_ref<const Json::object_t&>()) {
    const Json* version = find_member(entry, "version");
    if (version != nullptr && version->is_string())
      entries.push_back(name + ":" + version->get<std::string>());
  }
  return join(entries, " ");
}

std::optional<Value> value_of(const Json& json, const Query& query) {
  if (query.shape == Shape::number) return number_in(json);
  if (query.shape == Shape::versions) return versions_in(json);
  if (query.shape == Shape::list) {
    std::vector<std::uint64_t> numbers;
    for (const Json& each : json) {
      const auto number = number_in(each);
      if (!number) return std::nullopt;
      numbers.push_back(*number);
    }
    return numbers;
  }
  // A query that failed has "<where: what : error -30>" for its answer.
  std::string text = json.is_string() ? json.get<std::string>() : "";
  if (!json.is_string() || (text.starts_with('<') && contains(text, "error"))) return std::nullopt;
  if (query.shape == Shape::text) return text;
  const std::string_view name = query.name;
  if (name == "CL_DEVICE_PCI_BUS_INFO_KHR" || name == "CL_DEVICE_TOPOLOGY_AMD")
    return packed_address(std::string(trim(text)), name.ends_with("AMD"));
  if (!contains(name, "UUID")) return std::nullopt;
  std::erase(text, '-');
  return lower(trim(text));
}

Properties answers_in(const Json& object, std::span<const Query> queries) {
  std::map<std::string, const Json*> members;
  for (const auto& [key, value] : object.get_ref<const Json::object_t&>()) members[lower(trim(key))] = &value;
  Properties answers;
  for (const Query& query : queries) {
    const auto member = members.find(lower(query.name));
    if (member == members.end()) continue;
    if (auto value = value_of(*member->second, query)) answers[query.name] = *std::move(value);
  }
  return answers;
}

Error expected(const std::string& path, std::string_view wanted) {
  return bad_input(fmt::format("$.{}: expected {}, as clinfo --json writes", path, wanted));
}

Status read_devices(const Json& listing, std::uint32_t platform, Report& report) {
  const std::string path = fmt::format("devices[{}]", platform);
  if (!listing.is_object()) return expected(path, "an object");
  const Json* online = find_member(listing, "online");
  if (online == nullptr) return {};
  if (!online->is_array()) return expected(path + ".online", "an array");
  for (std::uint32_t number = 0; number < online->size(); ++number) {
    const Json& device = (*online)[number];
    if (find_member(device, "cl_device_name") == nullptr)
      return expected(fmt::format("{}.online[{}]", path, number), "an object with CL_DEVICE_NAME");
    if (report.views.size() == max_imported_devices)
      return bad_input(fmt::format("it is past the limit of {} devices", max_imported_devices));
    const auto index = static_cast<std::uint32_t>(report.views.size());
    View& view =
        report.views.emplace_back(opencl::translate(answers_in(device, opencl::device_queries))).view;
    view.runtime = "opencl";
    view.index = index;
    view.platform = platform;
    view.device_number = number;
  }
  return {};
}

}  // namespace

Result<Machine> read_clinfo(const Json& document) {
  const Json* platforms = find_member(document, "platforms");
  const Json* devices = find_member(document, "devices");
  if (platforms == nullptr || !platforms->is_array()) return expected("platforms", "an array");
  const std::size_t listings = devices != nullptr && devices->is_array() ? devices->size() : 0;
  if (listings != platforms->size()) return expected("devices", "an array with an entry for each platform");

  Report report{.probe = {.runtime = "opencl"}};
  for (std::uint32_t platform = 0; platform < listings; ++platform) {
    if (!(*platforms)[platform].is_object())
      return expected(fmt::format("platforms[{}]", platform), "an object");
    for (auto& [name, value] : answers_in((*platforms)[platform], opencl::platform_queries))
      report.probe.raw[fmt::format("platform[{}].{}", platform, name)] = std::move(value);
    SEXTANT_TRY(read_devices((*devices)[platform], platform, report));
  }
  if (report.views.empty()) report.probe.status = ProbeStatus::no_devices;
  drop_nonsense(report);
  HostReport host;
  host.host.imported_from = "clinfo";
  return assemble(std::move(host), {std::move(report)});
}

}  // namespace sextant::import
