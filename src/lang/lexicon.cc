#include "lang/lexicon.h"

#include <algorithm>
#include <tuple>

#include "base/log.h"
#include "base/text.h"
#include "base/unicode.h"
#include "io/input.h"
#include "lang/lexicon-entries.h"
#include "lang/units.h"

namespace ossicle {
namespace {

std::vector<LexiconEntry> ReadSpokenWords(const std::string& name, const LexiconFormat& format,
                                          const UnitSet& listed_units) {
  std::vector<LexiconEntry> entries = ReadLexiconEntries(name, format, listed_units);
  std::erase_if(entries, [&](const LexiconEntry& entry) {
    if (!IsReservedWord(entry.word)) return false;
    Warn("{}:{}: leaving out \"{}\", which is not a word.", name, entry.line_number, entry.word);
    return true;
  });
  if (entries.empty()) throw Error("{} has no words. It needs lines of \"word unit...\".", name);
  const auto is_bare = [](const LexiconEntry& entry) { return entry.units.empty(); };
  if (format.spell_bare_words && std::ranges::all_of(entries, is_bare)) {
    for (LexiconEntry& entry : entries) entry.units = SpellWord(entry.word);
  }
  return entries;
}

std::vector<std::string> UnitsInUse(const std::vector<LexiconEntry>& entries,
                                    const std::string& extra_unit) {
  UnitSet units;
  for (const LexiconEntry& entry : entries) units.insert(entry.units.begin(), entry.units.end());
  if (!extra_unit.empty()) units.insert(extra_unit);
  return {units.begin(), units.end()};
}

Pronunciation ToPronunciation(const LexiconEntry& entry, const SymbolTable& units,
                              const LexiconFormat& format) {
  if (entry.units.empty()) {
    throw Error("\"{}\" has no units. List them after the word, or remove the line.", entry.word);
  }
  Pronunciation pronunciation{.word = entry.word, .units = {}, .probability = entry.probability};
  for (const std::string& unit : entry.units) {
    const std::optional<int> id = units.Find(unit);
    if (!id) {
      throw Error("the unit \"{}\" of \"{}\" is not in {}. Add it there, or correct the line.",
                  unit, entry.word, format.units_file);
    }
    pronunciation.units.push_back(*id);
  }
  return pronunciation;
}

void SortAndRemoveRepeats(Lexicon& lexicon, std::vector<Pronunciation> listed) {
  std::stable_sort(listed.begin(), listed.end(), [](const auto& a, const auto& b) {
    return std::tie(a.word, b.probability) < std::tie(b.word, a.probability);
  });
  for (Pronunciation& candidate : listed) {
    const std::span<const Pronunciation> kept = lexicon.Find(candidate.word);
    const auto is_same = [&](const Pronunciation& other) { return other.units == candidate.units; };
    if (std::none_of(kept.begin(), kept.end(), is_same)) {
      lexicon.pronunciations.push_back(std::move(candidate));
    }
  }
}

}  // namespace

std::span<const Pronunciation> Lexicon::Find(std::string_view word) const {
  const auto first = std::partition_point(pronunciations.begin(), pronunciations.end(),
                                          [&](const auto& entry) { return entry.word < word; });
  return {first, std::find_if(first, pronunciations.end(),
                              [&](const auto& entry) { return entry.word != word; })};
}

Lexicon ReadLexicon(const std::string& name, const LexiconFormat& format) {
  Lexicon lexicon;
  if (!format.units_file.empty()) lexicon.units = ReadUnits(format.units_file);
  std::vector<LexiconEntry> entries =
      ReadSpokenWords(name, format, {lexicon.units.begin(), lexicon.units.end()});
  if (lexicon.units.empty()) lexicon.units = UnitsInUse(entries, format.extra_unit);

  // Sorting a file can put WORD(2) before WORD.
  std::stable_sort(
      entries.begin(), entries.end(),
      [](const LexiconEntry& a, const LexiconEntry& b) { return a.variant < b.variant; });
  const SymbolTable units = NumberUnits(lexicon.units);
  std::vector<Pronunciation> listed;
  listed.reserve(entries.size());
  for (const LexiconEntry& entry : entries) {
    listed.push_back(At(fmt::format("{}:{}", name, entry.line_number),
                        [&] { return ToPronunciation(entry, units, format); }));
  }
  SortAndRemoveRepeats(lexicon, std::move(listed));
  return lexicon;
}

std::vector<std::string> ReadHeadwords(const std::string& name) {
  std::vector<std::string> words;
  ForEachLine(name, [&](std::string_view line) {
    const std::vector<std::string> fields = SplitWords(line);
    if (fields.empty() || line.starts_with(";;;")) return;
    const std::string_view word = SplitVariant(fields[0]).first;
    const bool is_comment = IsCommentMark(word) && word != ";";
    if (!is_comment && !IsReservedWord(word)) words.emplace_back(word);
  });
  if (words.empty()) throw Error("{} has no words. It needs one at the start of each line.", name);
  return words;
}

bool IsReservedWord(std::string_view word) {
  return word == "<s>" || word == "</s>" || word == kEpsilon || word == kBackoffSymbol;
}

}  // namespace ossicle
