#include "subword/piece-lexicon.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/error.h"
#include "base/unicode.h"
#include "lang/pieces.h"

namespace ossicle {
namespace {

bool IsTag(const std::string& word) { return TagLength(word) == word.size(); }

std::string UnitOfTag(const std::string& tag) { return fmt::format("{}{}", kWordMark, tag); }

}  // namespace

Lexicon MakePieceLexicon(const PieceModel& model, std::vector<std::string> words,
                         MissingWords* unspellable) {
  words.emplace_back(kUnknownWordPiece.substr(kWordMark.size()));
  std::ranges::sort(words);
  words.erase(std::unique(words.begin(), words.end()), words.end());

  Lexicon lexicon;
  std::unordered_map<std::string, int> ids;
  const auto add_unit = [&](const std::string& unit) {
    if (ids.emplace(unit, static_cast<int>(ids.size()) + 1).second) lexicon.units.push_back(unit);
  };
  add_unit(std::string(kUnknownWordPiece));
  for (const std::string& word : words) {
    if (IsTag(word)) add_unit(UnitOfTag(word));
  }
  for (const std::string& piece : model.pieces()) add_unit(piece);

  for (std::string& word : words) {
    std::vector<int> units;
    for (const std::string& piece :
         IsTag(word) ? std::vector{UnitOfTag(word)} : model.Spell(word)) {
      units.push_back(ids.at(piece));
    }
    if (units.empty()) {
      unspellable->Add(word);
    } else {
      lexicon.pronunciations.push_back({std::move(word), std::move(units)});
    }
  }
  return lexicon;
}

}  // namespace ossicle
