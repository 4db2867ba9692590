// libFuzzer's entry. scripts/fuzz builds and runs it.

#include <cstdint>

#include "os/environment.hpp"
#include "readers.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const std::string reader = sextant::os::variable("SEXTANT_FUZZED_READER").value_or("machine");
  sextant::fuzz::exercise(reader, {reinterpret_cast<const char*>(data), size});
  return 0;
}
