#include "runtimes/backends.hpp"

namespace sextant {

const Backend* find_backend(std::string_view runtime) {
#define SEXTANT_RUNTIME(name) \
  if (runtime == #name) return &name::backend;
#include "runtimes/list.inc"
#undef SEXTANT_RUNTIME
  return nullptr;
}

}  // namespace sextant
