#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "os/errors.hpp"
#include "os/text.hpp"
#include "os/try.hpp"
#include "sextant/accept.hpp"

namespace sextant {
namespace accept {
namespace {

/// At blanks, commas and semicolons that are outside brackets.
std::vector<std::string> words_of(std::string_view line) {
  std::vector<std::string> words(1);
  bool in_brackets = false;
  for (const char c : line) {
    in_brackets = c == '[' || (in_brackets && c != ']');
    if (!in_brackets && std::string_view(" \t,;").find(c) != std::string_view::npos) {
      if (words.size() > 2 * max_listed_hosts) return words;  // Too many, even if each has a count after it.
      if (!words.back().empty()) words.emplace_back();
    } else if (c != '"' && c != '\'') {
      words.back() += c;
    }
  }
  // What MPI's host files put after a name: "slots=8", ":8" or a bare count.
  for (std::string& word : words) {
    constexpr std::string_view slurm = "nodename=";
    word = word.substr(0, word.find(':')).substr(lower(word).starts_with(slurm) ? slurm.size() : 0);
  }
  std::erase_if(words, [](const std::string& word) {
    return word.empty() || contains(word, "=") || parse_unsigned(word);
  });
  // A line of /etc/hosts has an address, a name and its aliases.
  const auto is_address = [](const std::string& word) {
    return word.find_first_not_of("0123456789.") == std::string::npos;
  };
  if (words.size() > 1 && is_address(words[0]) && !is_address(words[1]) && !contains(line, ","))
    return {words[1]};
  return words;
}

/// Counts the names that a word stands for and, unless `hosts` is null, adds them.
Result<std::size_t> expand(const std::string& word, std::vector<std::string>* hosts) {
  constexpr std::size_t longest = 4096;
  const std::size_t open = word.find('[');
  const std::size_t close = word.find(']');
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '-' || c == '.' || c == '_';
  };
  if (open == std::string::npos && word.size() < 256 && std::ranges::all_of(word, is_plain)) {
    if (hosts != nullptr) hosts->push_back(word);
    return 1;
  }
  const auto ranges = open < close && close != std::string::npos && word.size() < longest
                          ? split(word.substr(open + 1, close - open - 1), ",")
                          : std::vector<std::string>();
  const auto mistake = [&] {
    return bad_input(
        fmt::format("'{}' is neither a host's name nor a range such as node[01-16]", excerpt(word, 60)));
  };
  if (ranges.empty()) return mistake();
  Result<std::size_t> each = 0;  // One number stands for as many names as another.
  std::size_t count = 0;
  for (const std::string& range : ranges) {
    const auto ends = split(range, "-");
    const auto first = ends.empty() ? std::nullopt : parse_u32(ends.front());
    const auto last = ends.empty() ? std::nullopt : parse_u32(ends.back());
    if (!first || !last || first > last || ends.size() > 2) return mistake();
    for (std::uint64_t number = *first; number <= *last && (hosts != nullptr || *each == 0); ++number) {
      each = expand(fmt::format("{}{:0{}}{}", word.substr(0, open), number, ends.front().size(),
                                word.substr(close + 1)),
                    hosts);
      SEXTANT_TRY(each);
    }
    count += (std::size_t{*last} - *first + 1) * *each;
    if (count > max_listed_hosts) return max_listed_hosts + 1;
  }
  return count;
}

bool has_digit(const std::string& word) { return word.find_first_of("0123456789") != std::string::npos; }

/// A column's heading, or words of prose.
bool is_title(std::string_view line, const std::vector<std::string>& words) {
  constexpr std::array headings{"host", "hosts", "hostname", "hostnames",
                                "node", "nodes", "nodelist", "name"};
  return std::ranges::find(headings, lower(words.front())) != headings.end() ||
         (words.size() > 1 && !contains(line, ",") && !has_digit(words.front()) &&
          !std::ranges::all_of(words, has_digit));
}

Status read_hosts(std::string_view decoded, std::vector<std::string>* hosts) {
  std::size_t count = 0;
  std::size_t number = 0;
  for (std::size_t start = 0, end = 0; start < decoded.size(); start = end + 1) {
    end = std::min(decoded.find_first_of("\r\n", start), decoded.size());
    const std::string_view whole = decoded.substr(start, end - start);
    if (decoded.compare(end, 2, "\r\n") == 0) ++end;
    ++number;
    const std::string_view line = whole.substr(0, whole.find('#'));
    const auto words = words_of(line);
    if (words.empty() || (count == 0 && is_title(line, words))) continue;
    for (const std::string& word : words) {
      const auto names = expand(word, hosts);
      if (!names) return bad_input(fmt::format("line {}: {}", number, names.error().message));
      count += *names;
      if (count > max_listed_hosts)
        return bad_input(fmt::format("line {}: it is past the limit of {} hosts", number, max_listed_hosts));
    }
  }
  if (count == 0)
    return bad_input("it names no host; if the names have no digits, put each on a line of its own");
  return {};
}

}  // namespace
}  // namespace accept

Result<std::vector<std::string>> parse_hosts(std::string_view text) {
  std::string storage;
  const std::string_view decoded = decoded_view(text, storage);
  SEXTANT_TRY(accept::read_hosts(decoded, nullptr));
  std::vector<std::string> hosts;
  SEXTANT_TRY(accept::read_hosts(decoded, &hosts));
  return hosts;
}

}  // namespace sextant
