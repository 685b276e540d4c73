#include "lang/pieces.h"

#include <algorithm>
#include <limits>

namespace ossicle {

std::vector<std::string> SplitCodePoints(std::string_view text) {
  std::vector<std::string> code_points;
  for (const char byte : text) {
    const bool continues = (byte & 0xC0) == 0x80 && !code_points.empty();
    if (!continues) code_points.emplace_back();
    code_points.back() += byte;
  }
  return code_points;
}

std::vector<int> EncodeBpe(std::string_view word, const std::unordered_map<std::string, int>& ids) {
  constexpr int kNoPiece = std::numeric_limits<int>::max();
  const auto id_of = [&](const std::string& piece) {
    const auto entry = ids.find(piece);
    return entry == ids.end() ? kNoPiece : entry->second;
  };
  std::vector<std::string> pieces = SplitCodePoints(word);
  pieces.emplace(pieces.begin(), kWordMark);

  const auto merge_at = [&](size_t i) {
    return i + 1 < pieces.size() ? id_of(pieces[i] + pieces[i + 1]) : kNoPiece;
  };
  std::vector<int> merges(pieces.size());  // What each piece makes with the next.
  for (size_t i = 0; i < pieces.size(); ++i) merges[i] = merge_at(i);
  for (auto best = std::ranges::min_element(merges); *best != kNoPiece;
       best = std::ranges::min_element(merges)) {
    const auto i = best - merges.begin();
    pieces[i] += pieces[i + 1];
    pieces.erase(pieces.begin() + i + 1);
    merges.erase(best);
    merges[i] = merge_at(i);
    if (i > 0) merges[i - 1] = merge_at(i - 1);
  }

  std::vector<int> units(pieces.size());
  std::ranges::transform(pieces, units.begin(), id_of);
  if (std::ranges::count(units, kNoPiece) > 0) return {};
  return units;
}

}  // namespace ossicle
