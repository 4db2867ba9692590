#pragma once

#include <string>

#include "commands.hpp"

// All that the command writes goes through here.
namespace sextant::cli {

/// One line on stderr.
void warn(const std::string& message);

/// Rewrites the last line of stderr, if that is a terminal. Empty text clears it.
void show_progress(const std::string& text);

void show_step(const Progress& now);

void warn_of_cut_threads(const Options& options);

/// Writes to stdout. Returns the exit status that this leaves.
[[nodiscard]] ExitStatus print(const std::string& text, ExitStatus status);

/// Says what went wrong, and returns its exit status.
[[nodiscard]] ExitStatus complain(const Error& error, bool json, bool starts_a_program = false);

/// Replaces each %h.
[[nodiscard]] std::string with_host_name(std::string path, const Machine& machine);

/// Whether --output can be written: to ask before long work.
[[nodiscard]] Status check_destination(const Options& options, const Machine& machine);

/// Writes the answer where and how the options ask, and returns the exit status.
[[nodiscard]] ExitStatus deliver(const Answer& answer, const Options& options);

}  // namespace sextant::cli
