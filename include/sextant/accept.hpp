#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sextant/config.hpp"
#include "sextant/doctor.hpp"
#include "sextant/topology.hpp"

// Holding machines to a specification, and to each other. All of it is a function of machines, live or saved.
namespace sextant {

/// What some like devices must be. What is left empty is not checked.
struct DeviceSpec {
  DeviceKind kind = DeviceKind::gpu;
  std::optional<std::string> model;
  std::vector<PciAddress> slots;  ///< Without them, it is for every device of that kind and model.
  std::optional<std::uint32_t> count;
  std::optional<std::uint32_t> min_cores;
  std::optional<std::uint64_t> min_memory_bytes;
  std::optional<std::uint32_t> min_link_gen;  ///< Of the narrowest hop to the host, as is the width.
  std::optional<std::uint32_t> min_link_width;
  std::optional<std::uint32_t> min_active_ports;       ///< Of RDMA.
  std::map<std::string, std::string> driver_versions;  ///< By runtime: "580.178.04", ">=580" or "*".
  std::map<std::string, double> floors;                ///< By metric. For a latency, the most that it may be.

  friend bool operator==(const DeviceSpec&, const DeviceSpec&) = default;
};

struct ClosenessSpec {
  PathClass path_class = PathClass::sys;  ///< The farthest that will do.
  std::optional<std::uint32_t> min_direct_links;
  std::vector<std::pair<std::string, std::string>> pairs;  ///< Of selectors.

  friend bool operator==(const ClosenessSpec&, const ClosenessSpec&) = default;
};

struct Specification {
  std::map<DeviceKind, std::uint32_t> counts;
  std::vector<DeviceSpec> devices;
  std::vector<ClosenessSpec> closeness;

  friend bool operator==(const Specification&, const Specification&) = default;
};

/// The format version that this library writes, and the latest that it reads.
inline constexpr int specification_version = 1;
inline constexpr std::size_t max_specification_bytes = std::size_t{4} << 20U;

/// What a node must be to equal this one. Floors are a margin below its measurements.
[[nodiscard]] SEXTANT_API Specification specify(const Machine& good);

[[nodiscard]] SEXTANT_API std::string to_toml(const Specification& specification);

/// An unknown key is an error, named by its line.
[[nodiscard]] SEXTANT_API Result<Specification> parse_specification(std::string_view text);
[[nodiscard]] SEXTANT_API Result<Specification> load_specification(const std::string& path);

/// Only the first is acceptance.
enum class Outcome {
  passed,
  failed,
  skipped,  ///< The machine does not tell.
  error     ///< Finding out failed.
};

struct Check {
  std::string name;  ///< "link_width", "floor.fp32".
  std::optional<std::string> device;
  std::optional<PciAddress> pci_address;
  Outcome outcome = Outcome::skipped;
  std::string message;

  friend bool operator==(const Check&, const Check&) = default;
};

/// Besides what the specification says, no driver may have failed and no health counter be in error.
[[nodiscard]] SEXTANT_API std::vector<Check> check(const Machine& machine,
                                                   const Specification& specification);

/// An error for each check that did not pass.
[[nodiscard]] SEXTANT_API std::vector<Finding> findings_of(const std::vector<Check>& checks,
                                                           const std::optional<std::string>& host);

/// What changed, slot by slot. Each change is a warning or an error.
[[nodiscard]] SEXTANT_API std::vector<Finding> difference(const Machine& before, const Machine& after);

/// One figure, over all devices of one model.
struct FleetFigure {
  std::string model;
  std::string name;  ///< "fp32 through cuda".
  std::string unit;
  std::size_t devices = 0;
  double median = 0;
  double lower_quartile = 0;
  double upper_quartile = 0;
  double fastest = 0;
  double slowest = 0;
  std::string slowest_host;
};

/// The devices of one model that have the same software.
struct FleetStock {
  DeviceKind kind = DeviceKind::unknown;
  std::string model;
  std::map<std::string, std::string> versions;  ///< By "kernel", "cuda driver" and the like.
  std::size_t devices = 0;
};

struct FleetReport {
  std::size_t nodes = 0;
  std::vector<std::string> alike;  ///< The hosts that are as most are, with nothing found.
  std::vector<Finding> findings;   ///< By host.
  std::vector<FleetFigure> figures = {};
  std::vector<FleetStock> inventory = {};
  std::optional<std::string> usual_source =
      {};  ///< Of a node that is built as most are, with no finding if there is such a one.
};

/// Compares many nodes. It keeps a few kilobytes of each, and any number of threads may add to it at once.
class SEXTANT_API Fleet {
 public:
  explicit Fleet(std::optional<Specification> specification = std::nullopt);
  Fleet(const Fleet&) = delete;
  Fleet& operator=(const Fleet&) = delete;
  ~Fleet();

  /// `source` is its file, whose stem names a node that has no name.
  void add(const Machine& machine, const std::string& source);

  /// Reads it. One that cannot be read is a finding.
  void add_file(const std::string& path);

  /// Each of `expected_hosts` that sent nothing is a finding.
  [[nodiscard]] FleetReport report(const std::vector<std::string>& expected_hosts = {}) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

inline constexpr std::size_t max_listed_hosts = 1'000'000;

/// From lines or commas, MPI's host files, and Slurm's "node[01-16,20]".
[[nodiscard]] SEXTANT_API Result<std::vector<std::string>> parse_hosts(std::string_view text);

[[nodiscard]] SEXTANT_API std::string_view to_string(Outcome outcome) noexcept;

}  // namespace sextant
