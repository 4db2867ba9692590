#include "sextant/launch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "decide/cpu_shares.hpp"
#include "decide/nics.hpp"
#include "decide/slots.hpp"
#include "model/access.hpp"
#include "model/units.hpp"
#include "os/errors.hpp"
#include "os/text.hpp"
#include "os/try.hpp"

namespace sextant {
namespace decide {
namespace {

std::string how_to_unbind(Launcher launcher) {
  switch (launcher) {
    case Launcher::open_mpi:
      return "give mpirun --bind-to none";
    case Launcher::mpich:
      return "give mpiexec -bind-to none";
    case Launcher::pals:
      return "give mpiexec --cpu-bind none";
    case Launcher::slurm:
      return "give srun --cpu-bind=none, and ask for CPUs beside the GPUs with --gres-flags=enforce-binding";
    case Launcher::torchrun:
      return "start torchrun unbound and without --numa-binding";
    default:
      return "widen the CPU set that it is started with";
  }
}

template <class T>
void add_once(std::vector<T>& list, const T& item) {
  if (std::ranges::find(list, item) == list.end()) list.push_back(item);
}

class Planner {
 public:
  Planner(const Machine& machine, const LaunchOptions& options)
      : machine_(machine),
        options_(options),
        rank_(options.rank),
        wiring_(machine),
        visibility_(machine),
        processor_(processor_of(machine)) {
    // The others' devices cannot be seen from here, so it is planned for as if it were alone.
    if (rank_.has_own_devices) rank_ = {0, 1, rank_.launcher, rank_.bound};
    if (processor_ != nullptr && processor_->cpu) nodes_ = processor_->cpu->numa_nodes;
    allowed_ = os::parse_cpu_list(
        machine.host.allowed_cpus.value_or(processor_ != nullptr ? processor_->cpus.value_or("") : ""));
  }

  Result<LaunchPlan> make() && {
    auto job = slots_for(machine_, wiring_, visibility_, {options_.pick, rank_, options_.keep_peers});
    SEXTANT_TRY(job);
    job_ = *std::move(job);
    mask_ = visibility_.mask_of(*job_.slots.front().parts.front());
    if (mask_ != nullptr && !mask_->reorders)
      std::ranges::stable_sort(job_.slots, {},
                               [&](const Slot& slot) { return order_of(slot.parts.front()); });
    name_devices();
    SEXTANT_TRY(set_masks());
    if (!allowed_.empty()) set_cpus();
    set_nics();
    return std::move(plan_);
  }

 private:
  [[nodiscard]] const Slot& slot_of(std::size_t rank, std::size_t nth) const {
    return job_.slots[(rank * options_.pick.count + nth) % job_.slots.size()];
  }
  [[nodiscard]] bool is_on_cpu() const { return job_.slots.front().device->kind == DeviceKind::cpu; }
  [[nodiscard]] std::uint64_t order_of(const Resource* part) const { return mask_->entries.at(part).order; }
  [[nodiscard]] std::string own_ids() const { return join(plan_.devices, ", "); }

  void warn_of_weakness(const Slot& slot) {
    const double best = std::ranges::max(job_.slots, {}, &Slot::rate).rate;
    if (slot.rate > 0 && slot.rate < best / 2)
      plan_.warnings.push_back(fmt::format(
          "{} has {:.0f}% of the rate of the job's fastest device; --device or --min-memory leaves it out",
          slot.device->id, 100 * slot.rate / best));
    const Resource& part = *slot.parts.front();
    if (part.free_memory_bytes.value_or(UINT64_MAX) < options_.pick.min_memory_bytes)
      plan_.warnings.push_back(
          fmt::format("{} has only {} free, which several ranks cannot take into account", part.id,
                      units::bytes(part.free_memory_bytes.value_or(0))));
    // A process can use one MIG slice, and "0.0,0.1" is one Level Zero device.
    if (options_.keep_peers && &part != slot.device && mask_ != nullptr && rank_.ranks > 1) {
      const std::string& entry = mask_->entries.at(&part).text;
      if (entry.starts_with("MIG-"))
        add_once(
            plan_.warnings,
            std::string(
                "a process can use only one MIG slice, so its rank is no ordinal: leave out --keep-peers"));
      if (contains(entry, "."))
        add_once(
            plan_.warnings,
            std::string(
                "tiles have no ordinals of their own under COMPOSITE: set ZE_FLAT_DEVICE_HIERARCHY=FLAT"));
    }
  }

  void name_devices() {
    for (std::size_t nth = 0; nth < options_.pick.count; ++nth) {
      const Slot& slot = slot_of(rank_.rank, nth);
      for (const Resource* part : slot.parts) {
        own_.push_back(part);
        plan_.devices.push_back(part->id);
      }
      warn_of_weakness(slot);
      if (slot.device->pci) add_once(plan_.pci_addresses, slot.device->pci->address);
    }
    if (job_.is_unseen)
      plan_.warnings.push_back("no runtime sees " + own_ids() + ", so the program must bring its own");
    if (job_.slots.size() < rank_.ranks * options_.pick.count && !is_on_cpu())
      plan_.notes.push_back(
          fmt::format("{} ranks share the {} that can be used", rank_.ranks,
                      job_.slots.size() == 1 ? "one device" : fmt::format("{} devices", job_.slots.size())));
  }

  /// Every rank's device in the order of the ranks, then the others that would not come before them.
  [[nodiscard]] std::vector<const Resource*> with_peers() const {
    std::vector<const Resource*> shown;
    for (const Slot& slot : job_.slots) shown.insert(shown.end(), slot.parts.begin(), slot.parts.end());
    const std::uint64_t last = order_of(shown.back());
    std::ranges::copy_if(job_.peers, std::back_inserter(shown), [&](const Resource* peer) {
      const auto entry = mask_->entries.find(peer);
      return entry != mask_->entries.end() && !entry->second.text.empty() &&
             (mask_->reorders || entry->second.order > last);
    });
    return shown;
  }

  Status set_masks() {
    if (is_on_cpu()) plan_.env = visibility_.hide_all();
    if (mask_ == nullptr) {
      if (!is_on_cpu()) plan_.notes.push_back("no variable confines a program to " + own_ids());
      return {};
    }
    std::vector<std::string> entries;
    std::vector<std::string> ordinals;
    for (const Resource* part : options_.keep_peers ? with_peers() : own_) {
      const MaskEntry& entry = mask_->entries.at(part);
      if (entry.text.empty())
        return Error{
            fmt::format("{} cannot be named in {}: it has no UUID, and its runtime gave it no ordinal",
                        part->id, mask_->variable),
            ErrorCode::unsupported};
      if (entry.is_assumed)
        add_once(plan_.notes, fmt::format("no runtime confirmed the ordinals in {}, which follow PCI order",
                                          mask_->variable));
      ordinals.push_back(std::to_string(entries.size()));
      entries.push_back(entry.text);
    }
    plan_.env = mask_->companions;
    plan_.env[mask_->variable] = join(entries, ",");
    for (const std::string& upper : mask_->upper_masks) plan_.env[upper] = join(ordinals, ",");
    if (rank_.launcher == Launcher::torchrun && rank_.rank == 1 && !options_.keep_peers)
      plan_.warnings.emplace_back(
          "each rank sees its own GPU as number 0; a script that takes LOCAL_RANK for the number needs "
          "--keep-peers");
    return {};
  }

  /// Empty if it is not known.
  [[nodiscard]] os::CpuList cpus_near(const Device& device) const {
    if (device.kind == DeviceKind::cpu) return {};
    const auto node = std::ranges::find(nodes_, device.numa_node,
                                        [](const NumaNode& each) { return std::optional(each.index); });
    const os::CpuList of_node = node != nodes_.end() ? os::parse_cpu_list(node->cpus) : os::CpuList();
    const os::CpuList stated = os::parse_cpu_list(device.cpus.value_or(""));
    os::CpuList both = os::intersection(of_node, stated);
    if (!both.empty()) return both;
    return of_node.empty() ? stated : of_node;
  }

  [[nodiscard]] os::CpuList cpus_near(std::size_t rank) const {
    std::set<std::uint32_t> cpus;
    for (std::size_t nth = 0; nth < options_.pick.count; ++nth) {
      const os::CpuList near = cpus_near(*slot_of(rank, nth).device);
      cpus.insert(near.begin(), near.end());
    }
    return {cpus.begin(), cpus.end()};
  }

  /// A launcher that binds to sockets or NUMA nodes gives one to several ranks. Slurm gives each rank its
  /// own.
  [[nodiscard]] bool has_own_cpus() const {
    const auto is_cut = [&](const NumaNode& node) {
      const os::CpuList cpus = os::parse_cpu_list(node.cpus);
      const std::size_t allowed = os::intersection(cpus, allowed_).size();
      return allowed != 0 && allowed != cpus.size();
    };
    return rank_.bound && (rank_.launcher == Launcher::slurm || nodes_.empty() || is_on_cpu() ||
                           std::ranges::any_of(nodes_, is_cut));
  }

  [[nodiscard]] os::CpuList own_share() const {
    // Ranks a whole round of the slots apart have the same devices.
    std::vector<std::optional<std::size_t>> claim_of(std::min<std::size_t>(job_.slots.size(), rank_.ranks));
    std::vector<Claim> claims;
    for (std::size_t rank = 0; rank < claim_of.size(); ++rank) {
      const os::CpuList near = cpus_near(rank);
      os::CpuList cpus = os::intersection(near, allowed_);
      // A bound rank whose device is elsewhere has, with luck, been bound there.
      if (cpus.empty() && rank_.bound && !near.empty()) continue;
      if (cpus.empty()) cpus = allowed_;
      const auto same = std::ranges::find(claims, cpus, &Claim::cpus);
      claim_of[rank] = same - claims.begin();
      if (same == claims.end()) claims.push_back({std::move(cpus)});
    }
    std::size_t member = 0;
    for (std::size_t rank = 0; rank < rank_.ranks; ++rank) {
      const auto claim = claim_of[rank % claim_of.size()];
      if (claim && rank == rank_.rank) member = claims[*claim].ranks;
      if (claim) ++claims[*claim].ranks;
    }
    const auto own = claim_of[rank_.rank % claim_of.size()];
    return own ? share_of_cpus(processor_, claims, *own, member) : allowed_;
  }

  void set_cpus() {
    const os::CpuList near = cpus_near(rank_.rank);
    const os::CpuList usable = os::intersection(near, allowed_);
    if (near.empty() && !is_on_cpu())
      plan_.notes.push_back("the CPUs nearest to " + own_ids() + " are unknown");
    if (!near.empty() && usable.empty()) {
      plan_.warnings.push_back(fmt::format("rank {} may use only CPUs {}, and {} is near CPUs {}: {}",
                                           plan_.rank, os::format_cpu_list(allowed_), own_ids(),
                                           os::format_cpu_list(near), how_to_unbind(rank_.launcher)));
    } else if (has_own_cpus()) {
      plan_.notes.push_back("the launcher has bound this rank already; to have sextant share out the CPUs, " +
                            how_to_unbind(rank_.launcher));
    }
    const os::CpuList& inherited_cpus = usable.empty() ? allowed_ : usable;
    const os::CpuList cpus = has_own_cpus() ? inherited_cpus : own_share();
    plan_.cpus = os::format_cpu_list(cpus);
    set_memory(cpus);
  }

  /// The nodes that its CPUs are on, if they have memory. A node of memory alone repeats another's CPUs.
  void set_memory(os::CpuList cpus) {
    const bool sizes_are_known =
        std::ranges::any_of(nodes_, [](const NumaNode& node) { return node.memory_bytes.has_value(); });
    for (const NumaNode& node : nodes_) {
      const os::CpuList own = os::parse_cpu_list(node.cpus);
      const bool is_near =
          std::erase_if(cpus, [&](std::uint32_t cpu) { return std::ranges::binary_search(own, cpu); }) != 0;
      if (is_near && (node.memory_bytes || !sizes_are_known)) plan_.numa_nodes.push_back(node.index);
    }
  }

  void set_nics() {
    if (is_on_cpu()) return;
    std::vector<const Device*> users;
    for (std::size_t rank = 0; rank < rank_.ranks; ++rank) {
      for (std::size_t nth = 0; nth < options_.pick.count; ++nth) users.push_back(slot_of(rank, nth).device);
    }
    const auto shares = share_nics(wiring_, users);
    std::vector<const Device*> nics;
    for (std::size_t nth = 0; nth < options_.pick.count; ++nth) {
      for (const Device* nic : shares[rank_.rank * options_.pick.count + nth]) add_once(nics, nic);
    }
    for (const Device* nic : nics) plan_.nics.push_back(nic->pci.value_or(Pci{}).address);
    const auto rdma = port_names(nics, /*rdma=*/true);
    offer("UCX_NET_DEVICES", join(rdma.empty() ? port_names(nics, /*rdma=*/false) : rdma, ","));

    // NCCL fuses the local ranks' NICs by their numbers, so all must have one list. Each then uses its
    // nearest.
    std::vector<const Device*> of_job;
    for (const auto& share : shares) {
      for (const Device* nic : share) add_once(of_job, nic);
    }
    // Without the leading =, NCCL would take mlx5_10 for mlx5_1 too.
    if (!rdma.empty() && !options_.rank.has_own_devices)
      offer("NCCL_IB_HCA", "=" + join(port_names(of_job, /*rdma=*/true), ","));
  }

  void offer(const char* variable, const std::string& value) {
    if (value.empty()) return;
    if (inherited(machine_, variable)) {
      plan_.notes.push_back(
          fmt::format("{} is set already, and is left as it is; the nearest would be {}", variable, value));
    } else {
      plan_.env[variable] = value;
    }
  }

  const Machine& machine_;
  const LaunchOptions& options_;
  LocalRank rank_;
  Wiring wiring_;
  Visibility visibility_;
  const Device* processor_;
  std::vector<NumaNode> nodes_;
  os::CpuList allowed_;
  Slots job_;
  const VendorMask* mask_ = nullptr;
  std::vector<const Resource*> own_;
  LaunchPlan plan_{options_.rank.rank, options_.rank.ranks, rank_.launcher};
};

}  // namespace
}  // namespace decide

Result<LaunchPlan> plan_launch(const Machine& machine, const LaunchOptions& options) {
  const LocalRank& rank = options.rank;
  if (rank.ranks == 0 || rank.ranks > max_local_ranks || options.pick.count > max_local_ranks / rank.ranks)
    return bad_input(fmt::format("a host takes from 1 to {} ranks, and no more devices over all of them",
                                 max_local_ranks));
  if (rank.rank >= rank.ranks)
    return bad_input(fmt::format("there is no rank {} among {}: they count from 0", rank.rank, rank.ranks));
  if (rank.ranks > 1 && options.pick.min_free_memory_bytes != 0)
    return bad_input(
        "free memory changes as the ranks start, so they could not agree on their devices: ask for total "
        "memory instead");
  return decide::Planner(machine, options).make();
}

}  // namespace sextant
