#pragma once

#include <string>

namespace stand_in {

/// Does on the host what that many threads of sextant's kernel would. A kernel that it lacks does nothing.
void run_kernel(const std::string& name, std::size_t threads, void** arguments);

}  // namespace stand_in
