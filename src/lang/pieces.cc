#include "lang/pieces.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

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

bool AreUnigramPieces(std::span<const std::string> pieces) {
  const auto is_merged = [](const std::string& piece) { return SplitCodePoints(piece).size() > 1; };
  return std::ranges::find(pieces, kUnknownWordPiece) != pieces.end() &&
         !std::ranges::is_partitioned(pieces, is_merged);
}

std::vector<std::vector<int>> EncodeUnigram(std::string_view word,
                                            const std::unordered_map<std::string, int>& ids,
                                            int count) {
  using Path = std::pair<double, std::vector<int>>;  // Its cost, and its pieces.
  constexpr size_t kLongestPiece = 512;              // SentencePiece's limit.
  const double harmonic_number = std::log(static_cast<double>(ids.size()) + 1);
  std::vector<std::string> letters = SplitCodePoints(word);
  letters.emplace(letters.begin(), kWordMark);

  std::vector<std::vector<Path>> paths_to(letters.size() + 1);
  paths_to[0].emplace_back();
  for (size_t end = 1; end <= letters.size(); ++end) {
    std::vector<Path>& paths = paths_to[end];
    std::string piece;
    for (size_t length = 1; length <= std::min(end, kLongestPiece); ++length) {
      const size_t begin = end - length;
      const auto entry = ids.find(piece.insert(0, letters[begin]));
      if (entry == ids.end()) continue;
      for (Path path : paths_to[begin]) {
        path.first += std::log(entry->second * harmonic_number);
        path.second.push_back(entry->second);
        paths.push_back(std::move(path));
      }
    }
    std::ranges::sort(paths);
    if (std::ssize(paths) > count) paths.resize(count);
  }

  std::vector<std::vector<int>> spellings;
  for (Path& path : paths_to.back()) spellings.push_back(std::move(path.second));
  return spellings;
}

}  // namespace ossicle
