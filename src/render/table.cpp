#include "render/table.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "os/text.hpp"

namespace sextant::render {
namespace {

constexpr std::size_t gap = 2;

/// Takes what fits off the front of `text`, up to a space if there is one.
std::string_view take_line(std::string_view& text, std::size_t width) {
  std::size_t end = fitting_bytes(text, width);
  if (end < text.size()) {
    if (const auto space = text.substr(0, end + 1).rfind(' '); space != std::string_view::npos && space > 0)
      end = space;
  }
  const auto taken = text.substr(0, end);
  text.remove_prefix(std::min(text.find_first_not_of(' ', end), text.size()));
  return taken;
}

}  // namespace

std::string line(std::string text, const Style& style, Tone tone) {
  constexpr std::array codes{"", "\x1b[1m", "\x1b[2m", "\x1b[33m"};
  text.erase(text.find_last_not_of(' ') + 1);
  if (!style.colour || tone == Tone::plain) return text + "\n";
  return codes.at(static_cast<std::size_t>(tone)) + text + "\x1b[0m\n";
}

std::string paragraph(std::string_view text, const Style& style, Tone tone, std::size_t indent) {
  const std::string safe = printable(text);
  std::string out;
  for (std::string_view rest = safe; !rest.empty();) {
    const std::size_t lead = indent + (out.empty() ? 0 : 2);
    out += line(std::string(lead, ' ').append(take_line(rest, page_width - lead)), style, tone);
  }
  return out;
}

Table::Table(std::vector<Column> columns, std::size_t indent)
    : columns_(std::move(columns)), indent_(indent) {
  std::vector<std::string> titles;
  titles.reserve(columns_.size());
  for (const Column& column : columns_) titles.push_back(column.title);
  if (!join(titles, "").empty()) add(std::move(titles), Tone::heading);
  heading_rows_ = rows_.size();
}

void Table::add(std::vector<std::string> cells, Tone tone, std::string guide) {
  cells.resize(columns_.size());
  for (std::string& cell : cells) cell = printable(cell);
  rows_.push_back({std::move(cells), tone, std::move(guide)});
}

std::vector<std::size_t> Table::widths() const {
  std::vector<std::size_t> widths(columns_.size());
  for (const Row& row : rows_) {
    for (std::size_t i = 0; i < widths.size(); ++i)
      widths[i] = std::clamp(display_width(row.cells[i]), widths[i], page_width);
  }
  const auto too_wide = [&] {
    std::size_t total = indent_;
    for (const std::size_t width : widths) total += width == 0 ? 0 : width + gap;
    return total > page_width + gap;
  };
  for (std::size_t i = 0; i < widths.size(); ++i) {
    if (!columns_[i].dispensable || !too_wide()) continue;
    const std::size_t width = std::exchange(widths[i], 0);
    if (too_wide()) widths[i] = width;
  }
  constexpr std::size_t least_width = 20;
  for (std::size_t i = 0; i < widths.size() && columns_.front().rigid; ++i) {
    while (!columns_[i].rigid && widths[i] > least_width && too_wide()) --widths[i];
  }
  while (too_wide()) --*std::ranges::max_element(widths);
  return widths;
}

std::string Table::render(const Style& style) const {
  if (rows_.size() == heading_rows_) return {};
  const auto width = widths();
  std::string out;
  for (const Row& row : rows_) {
    std::vector<std::string_view> rests(row.cells.begin(), row.cells.end());
    for (bool more = true; more;) {
      more = false;
      std::string text(indent_, ' ');
      for (std::size_t i = 0; i < width.size(); ++i) {
        if (width[i] == 0) continue;
        const auto piece = take_line(rests[i], width[i]);
        const std::size_t spare = width[i] - std::min(width[i], display_width(piece));
        const std::size_t before = columns_[i].right_aligned ? spare : 0;
        text.append(before, ' ').append(piece).append(spare - before + gap, ' ');
        more = more || !rests[i].empty();
      }
      out += line(std::move(text), style, row.tone);
      if (rests.front().empty())
        rests.front() = std::string_view(row.guide).substr(
            0, row.guide.empty() ? 0 : fitting_bytes(row.guide, width.front()));
    }
  }
  return out;
}

}  // namespace sextant::render
