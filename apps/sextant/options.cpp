#include "options.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>

#include "os/text.hpp"
#include "sextant/discover.hpp"
#include "sextant/measure.hpp"

namespace sextant::cli {
namespace {

Error usage(const std::string& message) { return {message + " (see sextant --help)", ErrorCode::bad_input}; }

/// An option that takes a list with commas, and may be given more than once.
void add_list(CLI::App& app, const std::string& flags, const std::string& placeholder,
              const std::string& help, const std::function<void(std::string)>& add) {
  app.add_option(flags, help)
      ->type_name(placeholder)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->each([add](const std::string& list) {
        const auto items = split(list, ",");
        if (items.empty()) throw CLI::ValidationError("it needs a value");
        for (const std::string& item : items) add(item);
      });
}

void add_path(CLI::App& app, const std::string& flags, const std::string& placeholder,
              const std::string& help, std::optional<std::string>& path) {
  app.add_option(flags, help)->type_name(placeholder)->each([&path](const std::string& text) {
    // A forgotten value would otherwise take the next option for a file's name.
    if (text.empty() || (text.starts_with('-') && text != "-"))
      throw CLI::ValidationError("it needs a value");
    path = text;
  });
}

void add_value(CLI::App& app, const std::string& flags, const std::string& placeholder,
               const std::string& help, const std::function<void(const std::string&)>& take) {
  app.add_option(flags, help)->type_name(placeholder)->each(take);
}

/// NaN if it is none.
double real_in(const std::string& text) {
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  return !text.empty() && *end == '\0' && std::isfinite(value) ? value : std::nan("");
}

double seconds_in(const std::string& text) {
  if (real_in(text) > 0) return real_in(text);
  throw CLI::ValidationError("'" + text + "' is not a number of seconds above 0");
}

unsigned count_in(const std::string& text) {
  const double count = real_in(text);
  if (count >= 1 && count <= UINT32_MAX && count == std::floor(count)) return static_cast<unsigned>(count);
  throw CLI::ValidationError("'" + text + "' is not a whole number above 0");
}

void add_threads(CLI::App& command, Options& options) {
  add_value(command, "--threads", "N", "CPU threads (default: one for each allowed CPU)",
            [&](const std::string& text) { options.threads = count_in(text); });
}

void add_nbody(CLI::App& command, Options& options) {
  add_value(command, "--bodies", "N", "Generate a Plummer sphere of N bodies (default 16384)",
            [&](const std::string& text) { options.bodies = count_in(text); });
  add_value(command, "--seed", "N", "The seed of that sphere (default 1)", [&](const std::string& text) {
    options.seed = parse_unsigned(text);
    if (!options.seed) throw CLI::ValidationError("'" + text + "' is not a whole number");
  });
  add_path(command, "--input", "FILE", "Read rows of x, y, z, mass instead; a header may name them",
           options.input);
  add_path(command, "--accelerations", "FILE",
           "Write rows of ax, ay, az, with no header; without --device, only the likeliest device runs",
           options.accelerations);
  add_value(command, "--softening", "LENGTH", "Plummer softening, zero or more (default 0.01)",
            [&](const std::string& text) {
              options.softening = real_in(text);
              if (!(options.softening >= 0))
                throw CLI::ValidationError("'" + text + "' is not a length of 0 or more");
            });
  add_value(command, "--precision", "NAME",
            "fp32 or fp64 (default " + std::string(to_string(build_precision)) + ")",
            [&](const std::string& text) {
              const std::string name = lower(trim(text));
              if (name != "fp32" && name != "fp64")
                throw CLI::ValidationError("'" + text + "' is neither fp32 nor fp64");
              options.precision = name == "fp32" ? Precision::fp32 : Precision::fp64;
            });
  add_threads(command, options);
}

void add_format(CLI::App& command, const std::vector<std::string>& formats, Options& options) {
  const std::string help = join(formats, ", ") + "; by default, what the ending of --output implies";
  command.add_option("--format", help)->type_name("NAME")->each([formats, &options](const std::string& text) {
    options.format = lower(trim(text));
    if (std::ranges::find(formats, options.format) == formats.end())
      throw CLI::ValidationError("'" + text + "' is not one of " + join(formats, ", "));
  });
}

std::string implied_format(const Options& options) {
  const std::string path = lower(options.output.value_or(""));
  if (options.json || path.ends_with(".json")) return "json";
  if (options.command == "topo") {
    if (path.ends_with(".svg")) return "svg";
    if (path.ends_with(".dot") || path.ends_with(".gv")) return "dot";
    if (path.ends_with(".xml")) return "nccl";
  }
  return "text";
}

/// Each command has them as its own, so that its help lists them.
void add_common(CLI::App& app, Options& options) {
  app.add_flag_callback("-j,--json", [&] { options.json = true; }, "Print one JSON document, on failure too");
  add_path(app, "-o,--output", "FILE", "Write there, atomically; %h is the host name; *.json implies --json",
           options.output);
  add_list(app, "-d,--device", "SEL", "An id (gpu0), PCI address, UUID or its prefix, or runtime:index",
           [&](std::string item) { options.devices.push_back(std::move(item)); });
  add_list(app, "--runtimes", "A,B", "Only these of " + join(runtime_names(), ", ") + "; or none",
           [&](std::string item) {
             if (!options.runtimes) options.runtimes.emplace();
             if (lower(item) != "none") options.runtimes->push_back(std::move(item));
           });
  add_path(app, "--from", "FILE", "Instead of this machine: a snapshot, hwloc or NCCL XML, or clinfo --json",
           options.from);
  add_path(app, "--sysroot", "DIR", "Read sys/, proc/, dev/ and etc/ under DIR", options.sysroot);
  add_value(app, "--timeout", "SECONDS", "Deadline for each driver's probe, and each trial (default 30)",
            [&](const std::string& text) { options.timeout_seconds = seconds_in(text); });
}

void add_commands(CLI::App& app, Options& options) {
  app.add_subcommand("list", "One row per device (the default); never benchmarks");

  CLI::App* show = app.add_subcommand("show", "Every property of a device, its views side by side");
  show->add_option("DEVICE", "As for --device; all devices by default")
      ->type_name("")
      ->each([&](const std::string& text) {
        std::ranges::copy(split(text, ","), std::back_inserter(options.devices));
      });
  show->add_flag_callback(
      "--raw", [&] { options.raw = true; }, "Also every answer of the drivers, untranslated");

  CLI::App* bench = app.add_subcommand("bench", "Measure each device beside its ceilings");
  bench->footer("Metrics: " + join(metric_names(), " "));
  add_list(*bench, "--metric", "A,B", "Only these metrics",
           [&](std::string item) { options.metrics.push_back(std::move(item)); });
  add_threads(*bench, options);
  add_value(*bench, "--sustained", "SECONDS",
            "Load all chosen devices at once for this long (with fp32, or each --metric)",
            [&](const std::string& text) { options.sustained_seconds = seconds_in(text); });

  add_nbody(*app.add_subcommand(
                "nbody", "Gravity by the direct sum, with G = 1: time it on each device, or solve a file"),
            options);

  CLI::App* topo = app.add_subcommand("topo", "The PCI tree, its narrow links, and who is close to whom");
  add_format(*topo, {"text", "json", "svg", "dot", "nccl"}, options);
}

Status check_combination(const Options& options) {
  if (options.json && options.format != "json")
    return usage("--json and --format " + options.format + " each name a format: give one");
  for (const char* ending : {".png", ".jpg", ".jpeg", ".pdf"}) {
    if (options.command == "topo" && options.format == "text" &&
        lower(options.output.value_or("")).ends_with(ending))
      return usage(std::string("sextant writes no ") + ending + " files: draw to a .svg or a .dot");
  }
  if (options.from && options.sysroot) return usage("--from and --sysroot each name a machine: give one");
  if (options.from && options.runtimes && !options.runtimes->empty()) {
    return usage("--runtimes chooses drivers to load, and --from loads none: use --device runtime:index");
  }
  if (options.from && options.command == "nbody")
    return usage("nbody runs on this machine's hardware, so it takes no --from");
  if (options.input && (options.bodies || options.seed))
    return usage("--input reads bodies, and --bodies and --seed generate them: give one");
  if (options.from && (options.threads || options.sustained_seconds))
    return usage(std::string(options.threads ? "--threads" : "--sustained") +
                 " is for measuring, and --from only shows saved figures");
  return {};
}

}  // namespace

Result<Options> parse_options(const std::vector<std::string>& arguments) {
  Options options;
  CLI::App app(
      "Tells which compute devices this machine has, how they are wired, and how fast they really are.",
      "sextant");
  app.require_subcommand(0, 1);
  add_commands(app, options);
  add_common(app, options);
  app.add_flag_callback("--version", [&] { options.version = true; }, "Print the version");
  app.footer(
      "Exit status: 0 done; 1 a check failed or nothing matched; 2 bad usage or input; 3 a driver failed.");
  std::vector<std::string> names;
  for (CLI::App* command : app.get_subcommands([](const CLI::App*) { return true; })) {
    add_common(*command, options);
    names.push_back(command->get_name());
  }

  try {
    app.parse(std::vector(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::CallForHelp&) {
    return Options{.json = asks_for_json(arguments), .help = app.help()};
  } catch (const CLI::ExtrasError&) {
    const auto extras = app.remaining(true);
    const std::string first = extras.empty() ? "" : extras.front();
    if (app.get_subcommands().empty() && !first.starts_with('-')) {
      return usage("there is no command '" + first + "'; choose from " + join(names, ", "));
    }
    return usage("'" + first + "' was not expected here");
  } catch (const CLI::Error& error) {
    return usage(error.what());
  }
  if (!app.get_subcommands().empty()) options.command = app.get_subcommands().front()->get_name();
  if (options.format == "json") options.json = true;
  if (options.format.empty()) options.format = implied_format(options);
  if (const Status status = check_combination(options); !status) return status.error();
  return options;
}

bool asks_for_json(const std::vector<std::string>& arguments) {
  return std::ranges::any_of(arguments, [](const std::string& argument) {
    return argument == "--json" || argument.starts_with("-j");
  });
}

}  // namespace sextant::cli
