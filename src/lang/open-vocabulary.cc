#include "lang/open-vocabulary.h"

#include <algorithm>
#include <map>

#include "lang/fragments.h"

namespace ossicle {

void OpenVocabulary(const Tokenizer& tokenizer, Lexicon& lexicon) {
  const bool has_space = tokenizer.space() != Tokenizer::kNoSpace;
  std::map<std::string, int> fragments;
  for (int unit = 1; unit <= tokenizer.num_units(); ++unit) {
    const std::string_view text = tokenizer.UnitText(unit);
    const bool is_first_piece = tokenizer.BeginsWord(unit) && unit != tokenizer.space();
    if (text.empty() && !is_first_piece) continue;
    if (is_first_piece || has_space) fragments[Fragment{true, text}.Name()] = unit;
    if (!is_first_piece) fragments[Fragment{false, text}.Name()] = unit;
  }
  std::vector<Pronunciation>& entries = lexicon.pronunciations;
  std::erase_if(entries, [&](const Pronunciation& entry) {
    return IsUnknownWord(entry.word) || fragments.contains(entry.word);
  });
  for (const auto& [name, unit] : fragments) entries.push_back({name, {unit}});
  std::ranges::stable_sort(entries, {}, &Pronunciation::word);
}

}  // namespace ossicle
