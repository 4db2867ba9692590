#pragma once

#include <functional>

#include "model/protocol.hpp"

namespace sextant::worker {

using Send = std::function<void(const Message&)>;

/// Probes the request's driver, or measures its view and sends one measurement for each metric, in order.
void serve(const Request& request, const Send& send);

}  // namespace sextant::worker
