#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "bench/session.hpp"
#include "model/protocol.hpp"
#include "nbody/engine.hpp"

// The worker's half of each runtime: the code that loads its drivers. runtimes.hpp is the caller's half.
namespace sextant {

/// Sends a report ahead of a step that could crash or hang, so that it is not lost with the worker.
using Publish = std::function<void(Report)>;

using Opened = Result<std::unique_ptr<bench::Session>>;
using OpenedEngine = Result<std::unique_ptr<nbody::Engine>>;

struct Backend {
  std::string_view runtime;
  /// The error is `unsupported` for a driver that is not installed. Views count from zero.
  Result<Report> (*probe)(const Request& request, const Publish& publish);
  /// Null if the runtime has only the N-body kernel.
  Opened (*open)(const MeasureRequest& request);
  OpenedEngine (*open_nbody)(const MeasureRequest& request, Precision precision);
};

/// Null for an unknown name.
[[nodiscard]] const Backend* find_backend(std::string_view runtime);

namespace cpu {
Result<Report> probe(const Request& request, const Publish& publish);
Opened open(const MeasureRequest& request);
OpenedEngine open_nbody(const MeasureRequest& request, Precision precision);
}  // namespace cpu

namespace level_zero {
Result<Report> probe(const Request& request, const Publish& publish);
Opened open(const MeasureRequest& request);
OpenedEngine open_nbody(const MeasureRequest& request, Precision precision);
}  // namespace level_zero

namespace cuda {
Result<Report> probe(const Request& request, const Publish& publish);
Opened open(const MeasureRequest& request);
OpenedEngine open_nbody(const MeasureRequest& request, Precision precision);
}  // namespace cuda

namespace opencl {
Result<Report> probe(const Request& request, const Publish& publish);
Opened open(const MeasureRequest& request);
OpenedEngine open_nbody(const MeasureRequest& request, Precision precision);
}  // namespace opencl

namespace sycl {
Result<Report> probe(const Request& request, const Publish& publish);
OpenedEngine open_nbody(const MeasureRequest& request, Precision precision);
}  // namespace sycl

}  // namespace sextant
