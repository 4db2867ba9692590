#pragma once

#include "model/json_reader.hpp"

namespace sextant::import {

[[nodiscard]] Result<Machine> read_clinfo(const Json& document);

}  // namespace sextant::import
