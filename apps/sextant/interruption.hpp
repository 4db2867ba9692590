#pragma once

namespace sextant::cli {

/// From now on Ctrl-C, SIGTERM and SIGHUP ask the work to stop, so that what is done can be written.
/// Another of them, over a second later, kills.
void catch_interruptions();

[[nodiscard]] bool was_interrupted();

}  // namespace sextant::cli
