#include "score/columns.h"

#include <algorithm>
#include <utility>

#include "base/unicode.h"

namespace ossicle {
namespace {

std::string Padding(std::string_view text, int width) {
  std::string spaces(width - DisplayWidth(text), ' ');
  return spaces;
}

int Widest(const Cells& cells) {
  int width = 1;
  for (const std::string& cell : cells) width = std::max(width, DisplayWidth(cell));
  return width;
}

std::string AsLine(const std::string& text) {
  return text.substr(0, text.find_last_not_of(' ') + 1) + '\n';
}

}  // namespace

std::string Tabulate(const std::vector<Cells>& rows, size_t num_names) {
  std::vector<int> widths(rows.front().size());
  for (const Cells& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], DisplayWidth(row[i]));
  }
  std::string text;
  for (const Cells& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding = Padding(row[i], widths[i]);
      line += i < num_names ? row[i] + padding : padding + row[i];
      line += "  ";
    }
    text += AsLine(line);
  }
  return text;
}

std::string ShowAligned(const Cells& labels, const std::vector<Cells>& columns) {
  constexpr int kLineWidth = 100;
  const int margin = 2 + Widest(labels);
  Cells margins;
  for (const std::string& label : labels) margins.push_back(Padding(label, margin) + label);
  margins.emplace_back(margin, ' ');

  std::string text;
  Cells lines = margins;
  const auto flush = [&] {
    for (const std::string& line : std::exchange(lines, margins)) text += AsLine(line);
  };
  for (const Cells& column : columns) {
    const int width = Widest(column);
    if (lines != margins && std::ssize(lines.back()) + 1 + width > kLineWidth) flush();
    for (size_t i = 0; i < lines.size(); ++i) {
      const bool is_gap = i < labels.size() && column[i].empty();
      lines[i] += ' ';
      lines[i] += is_gap ? std::string(width, '*') : column[i] + Padding(column[i], width);
    }
  }
  flush();
  return text;
}

}  // namespace ossicle
