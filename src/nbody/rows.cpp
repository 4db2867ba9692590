#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>

#include "nbody/extent.hpp"
#include "os/errors.hpp"
#include "os/files.hpp"
#include "os/text.hpp"
#include "os/try.hpp"
#include "sextant/nbody.hpp"

namespace sextant {
namespace {

using Cells = std::vector<std::string_view>;

constexpr std::size_t most_columns = 1024;
constexpr std::array<std::string_view, 4> wanted{"x", "y", "z", "mass"};

/// What parts the cells. A space stands for any run of blanks.
char separator_of(std::string_view line) {
  for (const char each : {';', '|'}) {
    if (contains(line, {&each, 1})) return each;
  }
  // A row that lacks a value must not pass for a title.
  if (std::ranges::count(line, ',') == 2 && split(line.substr(0, 4096), " \t").size() == 1) return ',';
  // A comma between numbers that blanks already part is a decimal comma.
  const auto commas = std::ranges::count(line, ',');
  const bool has_commas =
      commas >= 3 && (commas == 3 || contains(line, ", ") || split(line.substr(0, 4096), " \t").size() < 4 ||
                      line.find_first_of("xX") != std::string_view::npos);
  if (has_commas && (std::ranges::count(line, '\t') < 3 || contains(line, ",\t"))) return ',';
  return contains(line, "\t") && !contains(trim(line), "  ") && std::ranges::count(trim(line), '\t') >= 3
             ? '\t'
             : ' ';
}

/// Empty cells at the end are dropped.
void cut(std::string_view line, char separator, Cells& cells) {
  cells.clear();
  const std::string_view separators = separator == ' ' ? " \t" : std::string_view(&separator, 1);
  while (!line.empty() && cells.size() <= most_columns) {
    const std::size_t start = std::min(line.find_first_not_of(' '), line.size() - 1);
    const std::size_t from = line[start] == '"' ? std::min(line.find('"', start + 1), line.size()) : 0;
    const std::size_t end = std::min(line.find_first_of(separators, from), line.size());
    std::string_view cell = trim(line.substr(0, end));
    if (cell.size() >= 2 && (cell.front() == '"' || cell.front() == '\'') && cell.back() == cell.front())
      cell = trim(cell.substr(1, cell.size() - 2));
    if (!cell.empty() || separator != ' ') cells.push_back(cell);
    line.remove_prefix(std::min(end + 1, line.size()));
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
}

std::optional<double> number_in(std::string_view cell) {
  if (const auto plain = parse_real(cell)) return plain;
  // A plus, a typeset minus, a decimal comma, or Fortran's exponent.
  std::string text(cell.substr(cell.starts_with('+') ? 1 : 0, 200));
  if (text.starts_with("−")) text.replace(0, std::string_view("−").size(), "-");
  std::ranges::replace(text, ',', '.');
  std::ranges::replace_if(text, [](char c) { return c == 'd' || c == 'D'; }, 'e');
  return parse_real(text);
}

/// Which of `wanted` a heading is: "X", "pos_x", "rx", "x [kpc]", "m", "Mass (kg)".
std::optional<std::size_t> meaning_of(std::string_view heading) {
  std::string name = lower(trim(heading.substr(0, heading.find_first_of("[(/"))));
  for (const std::string_view start : {"position", "pos", "r"}) {
    if (name.starts_with(start)) name.erase(0, name.find_first_not_of("_-. ", start.size()));
  }
  const auto* found = std::ranges::find(wanted, name == "m" ? "mass" : name);
  return found == wanted.end() ? std::nullopt
                               : std::optional(static_cast<std::size_t>(found - wanted.begin()));
}

class RowReader {
 public:
  Result<BodyRows> read(std::string_view text) && {
    for (line_ = 1; !text.empty(); ++line_) {
      const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
      SEXTANT_TRY(take(text.substr(0, end)));
      text.remove_prefix(std::min(end + (text.substr(end, 2) == "\r\n" ? 2 : 1), text.size()));
    }
    if (rows_.bodies.empty()) return bad_input("it has no row of x, y, z and mass");
    return std::move(rows_);
  }

 private:
  [[nodiscard]] Error mistake(std::string_view what) const {
    return bad_input(fmt::format("line {}: {}", line_, what));
  }

  Status take(std::string_view line) {
    const bool is_comment = trim(line).starts_with('#');
    if (is_comment && may_be_a_row(trim(line).substr(1)))
      return mistake(
          "it starts with '#' but may be a row: mend or quote that cell, or put a blank after the '#'");
    if (is_comment && has_begun()) return {};
    line = is_comment ? trim(trim(line).substr(1)) : line.substr(0, line.find(" #"));
    // A header may be parted otherwise than the rows, as NumPy's is.
    if (rows_.bodies.empty()) separator_ = separator_of(line);
    cut(line, separator_, cells_);
    if (cells_.empty() || line.find_first_not_of(",;| \t") == std::string_view::npos) return {};
    if (cells_.size() > most_columns)
      return mistake(fmt::format("it is past the limit of {} columns", most_columns));
    if (has_begun()) return take_row();

    if (separator_ == ' ')
      std::erase_if(cells_,
                    [](std::string_view cell) { return cell.starts_with('(') || cell.starts_with('['); });
    if (is_comment && !cells_.empty() && cells_.front().ends_with(':')) cells_.erase(cells_.begin());
    const auto headings =
        std::ranges::count_if(cells_, [](std::string_view cell) { return meaning_of(cell).has_value(); });
    if (headings >= (is_comment && cells_.size() != 4 ? 4 : 3)) return take_header();
    for (std::size_t i = 0; is_comment && cells_.size() == 4 && i < 4; ++i) {
      if (meaning_of(cells_[i]).value_or(i) != i) unknown_header_ = line_;
    }
    // What has few numbers before the first row is a title, or a count of the rows.
    const auto numbers =
        std::ranges::count_if(cells_, [](std::string_view cell) { return number_in(cell).has_value(); });
    const bool is_title =
        cells_.size() == 1 || 2 * numbers < std::ssize(cells_) || (numbers < 2 && cells_.size() != 4);
    if (is_comment || is_title) {
      if (!is_comment && cells_.size() >= 4 && numbers == 0 && separator_ != ' ') unknown_header_ = line_;
      return {};
    }
    if (unknown_header_)
      return bad_input(fmt::format("line {}: the header does not name x, y, z and mass", *unknown_header_));
    return take_row();
  }

  /// What follows a '#': a spreadsheet's "N/A" or a body's name, then numbers. A row that was commented out
  /// is not.
  [[nodiscard]] bool may_be_a_row(std::string_view rest) const {
    if (rest.empty() || rest.front() == ' ' || rest.front() == '\t') return false;
    Cells cells;
    cut(rest, rows_.bodies.empty() ? separator_of(rest) : separator_, cells);
    if (cells.size() != width_) return false;
    const bool starts_with_name = std::ranges::min(columns_) != 0;
    return (starts_with_name || !number_in(cells.front())) &&
           std::ranges::count_if(cells, [](std::string_view cell) { return number_in(cell).has_value(); }) >=
               3;
  }

  [[nodiscard]] bool has_begun() const { return has_header_ || !rows_.bodies.empty(); }

  Status take_header() {
    std::array<std::optional<std::size_t>, 4> found;
    for (std::size_t column = 0; column < cells_.size(); ++column) {
      const auto meaning = meaning_of(cells_[column]);
      if (meaning && std::exchange(found.at(*meaning), column))
        return mistake(fmt::format("the header names {} twice", wanted.at(*meaning)));
    }
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (!found.at(i)) return mistake(fmt::format("the header names no {}", wanted.at(i)));
      columns_.at(i) = found.at(i).value_or(0);
    }
    width_ = cells_.size();
    has_header_ = true;
    return {};
  }

  Status take_row() {
    // Blanks cannot show which cell is missing.
    const std::size_t least = separator_ == ' ' ? width_ : std::ranges::max(columns_) + 1;
    if (cells_.size() < least || cells_.size() > width_) {
      return mistake(fmt::format("it has {} value{}, where {}", cells_.size(), cells_.size() == 1 ? "" : "s",
                                 has_header_ ? fmt::format("the header has {}", width_)
                                             : "x, y, z and mass make 4; a header can name them among more"));
    }
    std::array<double, 4> values{};
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::string_view cell = cells_[columns_.at(i)];
      const auto value = number_in(cell);
      if (!value || !std::isfinite(*value))
        return mistake(
            fmt::format("expected a finite number for {}, found '{}'", wanted.at(i), excerpt(cell, 40)));
      SEXTANT_TRY(note_decimal_mark(cell));
      values.at(i) = *value;
    }
    if (rows_.bodies.size() == max_bodies)
      return mistake(fmt::format("it is past the limit of {} bodies", max_bodies));
    rows_.bodies.push_back({values[0], values[1], values[2], values[3]});
    rows_.lines.push_back(line_);
    return {};
  }

  /// With both in one file, one of them must be grouping thousands.
  Status note_decimal_mark(std::string_view cell) {
    const std::size_t at = cell.find_first_of(".,");
    if (at == std::string_view::npos) return {};
    if (separator_ == ',' && cell[at] == ',' && cell.size() == at + 4 && at <= 3 && cell.front() != '0')
      return mistake(
          fmt::format("the comma in '{}' may be a decimal mark or group thousands: write it without", cell));
    if (decimal_mark_ == 0) decimal_mark_ = cell[at];
    if (decimal_mark_ == cell[at]) return {};
    return mistake(fmt::format(
        "'{}' has another decimal mark than the numbers before it: use one, and do not group thousands",
        excerpt(cell, 40)));
  }

  BodyRows rows_;
  std::size_t line_ = 0;
  Cells cells_;
  char separator_ = ' ';
  char decimal_mark_ = 0;
  bool has_header_ = false;
  std::optional<std::size_t> unknown_header_;
  std::array<std::size_t, 4> columns_{0, 1, 2, 3};
  std::size_t width_ = 4;
};

}  // namespace

Result<BodyRows> parse_bodies(std::string_view text) {
  std::string storage;
  return RowReader().read(decoded_view(text, storage));
}

Result<BodyRows> load_bodies(const std::string& path) {
  // A file is gone through once before any of it is kept. A pipe can be read only once.
  const bool is_file = os::is_regular_file(path) && !os::is_stream(path);
  nbody::Extent extent;
  std::string piped;
  SEXTANT_TRY(os::read_pieces(path, max_bodies_file_bytes, [&](std::string_view piece) {
    if (!is_file) piped += piece;
    return extent.take(piece);
  }));
  const auto text = is_file ? os::read_file(path, max_bodies_file_bytes) : std::move(piped);
  SEXTANT_TRY(text);
  auto rows = parse_bodies(*text);
  if (!rows) return bad_input(path + ": " + rows.error().message);
  return rows;
}

Status save_accelerations(std::span<const Acceleration> accelerations, const std::string& path) {
  std::string text;
  for (const Acceleration& each : accelerations)
    fmt::format_to(std::back_inserter(text), "{},{},{}\n", each.x, each.y, each.z);
  return os::write_atomically(path, text);
}

}  // namespace sextant
