// libFuzzer's entry. scripts/fuzz builds and runs it.

#include <algorithm>
#include <array>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "os/environment.hpp"
#include "readers.hpp"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const std::string reader = sextant::os::variable("SEXTANT_FUZZED_READER").value_or("machine");
  sextant::fuzz::exercise(reader, {reinterpret_cast<const char*>(data), size});
  return 0;
}

/// Most changes of bytes only break a file's syntax. So two in three put an extreme in place of a number, or
/// one quoted text in place of another.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most,
                                               unsigned seed) {
  constexpr std::array extremes{"0",     "1",          "-1",         "255",
                                "65536", "2147483648", "4294967295", "18446744073709551615",
                                "1e308", "5e-324",     "null"};
  std::minstd_rand random(seed);
  std::string text(reinterpret_cast<const char*>(data), size);
  const auto way = random() % 3;
  std::vector<std::pair<std::size_t, std::size_t>> places;
  for (std::size_t at = 0;
       way != 0 && (at = text.find_first_of(way == 1 ? "0123456789" : "\"", at)) != std::string::npos; ++at) {
    const std::size_t end =
        std::min(way == 1 ? text.find_first_not_of("0123456789.e+", at) : text.find('"', ++at), text.size());
    if (text.compare(end, 2, "\":") != 0) places.emplace_back(at, end - at);
    at = end;
  }
  if (places.empty()) return LLVMFuzzerMutate(data, size, most);
  const auto [start, length] = places[random() % places.size()];
  const auto [other, other_length] = places[random() % places.size()];
  text.replace(start, length,
               way == 1 ? extremes.at(random() % extremes.size())
                        : text.substr(other, random() % 8 == 0 ? 0 : other_length));
  return text.copy(reinterpret_cast<char*>(data), most);
}
