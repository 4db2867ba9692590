#pragma once

#include <string>

#include "flags.hpp"

// What is made from the grammar, so that it cannot fall behind it.
namespace sextant::cli {

[[nodiscard]] std::string man_page(const Grammar& program);
[[nodiscard]] std::string bash_completion(const Grammar& program);
[[nodiscard]] std::string zsh_completion(const Grammar& program);

}  // namespace sextant::cli
