#include "sextant/accept.hpp"

#include "accept/traits.hpp"
#include "commands.hpp"
#include "console.hpp"
#include "model/access.hpp"
#include "model/documents.hpp"
#include "os/try.hpp"
#include "render/exports.hpp"
#include "render/pages.hpp"
#include "sextant/import.hpp"

namespace sextant::cli {
namespace {

/// Afresh: a cached figure would pass a node that has since become slow.
Status measure_floors(const Options& options, const Specification& specification, Machine& machine) {
  for (const DeviceSpec& spec : specification.devices) {
    std::vector<std::string> metrics;
    metrics.reserve(spec.floors.size());
    for (const auto& [metric, floor] : spec.floors) metrics.push_back(metric);
    std::vector<const Resource*> members;
    for (const Device& device : machine.devices) {
      if (accept::applies_to(spec, device))
        std::ranges::copy(resources_of(device), std::back_inserter(members));
    }
    if (!metrics.empty())
      SEXTANT_TRY(measure_missing(
          options, metrics,
          [&](const Resource& each) { return std::ranges::find(members, &each) != members.end(); }, machine));
  }
  return {};
}

}  // namespace

void add_spec_options(Flags& flags, Options& options) {
  flags.flag("--measure", "First measure what the floors need and the cache lacks", options.measure);
  add_no_cache(flags, options);
}

Result<Answer> write_specification(const Options& options) {
  auto machine = load_machine(options, {.examine = true});
  SEXTANT_TRY(machine);
  recall_figures(options, *machine);
  if (options.measure) {
    SEXTANT_TRY(check_destination(options, *machine));
    SEXTANT_TRY(measure_missing(
        options, {"fp32", "fp64", "memory_read", "host_to_device", "device_to_host"},
        [](const Resource&) { return true; }, *machine));
  }
  for (const Finding& finding : diagnose(*machine)) {
    if (finding.severity != Severity::info)
      warn("this may not be a good node: " + finding.device.value_or("its host") + ": " + finding.message);
  }
  const Specification specification = specify(*machine);
  if (std::ranges::all_of(specification.devices, [](const DeviceSpec& each) { return each.floors.empty(); }))
    warn("it has no floors, since nothing was measured: add --measure, or read a file of 'sextant bench'");
  Answer answer{*std::move(machine),
                [specification](const Machine&, const render::Style&) { return to_toml(specification); }};
  answer.document = [text = to_toml(specification)](const Machine&) {
    return flat_document({{"format", std::string("sextant-spec")}, {"toml", text}});
  };
  answer.page_names_faults = false;
  return answer;
}

void add_check_options(Flags& flags, Options& options) {
  flags.path("SPEC", "", "A specification, as 'sextant spec' writes", options.specification);
  add_no_cache(flags, options);
  flags.footer("Exit status: 1 if a check failed or could not run.");
}

Result<Answer> check_node(const Options& options) {
  if (!options.specification) return usage("name a specification: sextant check SPEC.toml", "check");
  const auto specification = load_specification(*options.specification);
  SEXTANT_TRY(specification);
  auto machine = load_machine(options, {.examine = true});
  SEXTANT_TRY(machine);
  SEXTANT_TRY(check_destination(options, *machine));
  if (!options.from) SEXTANT_TRY(measure_floors(options, *specification, *machine));

  const auto checks = check(*machine, *specification);
  const auto findings = findings_of(checks, machine->host.name);
  Answer answer = answer_of(*std::move(machine), findings);
  answer.document = [checks](const Machine& shown) { return checks_document(checks, shown.host.name); };
  answer.page = [checks, format = options.format](const Machine& shown, const render::Style& style) {
    const std::string host = shown.host.name.value_or("unknown");
    if (format == "junit") return render::checks_junit(checks, host);
    return format == "prometheus" ? render::checks_prometheus(checks, host)
                                  : render::check_page(shown, checks, style);
  };
  return answer;
}

void add_diff_options(Flags& flags, Options& options) {
  flags.paths("FILES", "The earlier snapshot, and the later one; without that, this machine", options.files);
  flags.footer("Exit status: 1 if anything changed.");
}

Result<Answer> diff(const Options& options) {
  if (options.files.empty() || options.files.size() + (options.from ? 1 : 0) > 2)
    return usage("name two snapshots: sextant diff BEFORE AFTER", "diff");
  const auto before = sextant::load_machine(options.files.front());
  SEXTANT_TRY(before);
  auto after = options.files.size() == 2
                   ? sextant::load_machine(options.files.back())
                   : load_machine(options, {.examine = before->host.examination.has_value()});
  SEXTANT_TRY(after);
  const auto changes = difference(*before, *after);
  Answer answer = answer_of(*std::move(after), changes);
  answer.page = [changes](const Machine&, const render::Style& style) {
    return render::diff_page(changes, style);
  };
  return answer;
}

}  // namespace sextant::cli
