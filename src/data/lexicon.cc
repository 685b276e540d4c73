#include "data/lexicon.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/log.h"
#include "base/text.h"
#include "data/units.h"
#include "io/input.h"

namespace ossicle {
namespace {

constexpr std::string_view kCommentMark = "#";

using UnitSet = std::set<std::string, std::less<>>;

struct Line {
  int64_t number = 0;
  std::string word;
  int variant = 1;
  std::string probability;
  std::vector<std::string> units;
};

bool IsCommentLine(std::string_view line) { return line.starts_with(";;;"); }

bool IsAllCommentMarks(std::string_view word) {
  return word.find_first_not_of(kCommentMark) == std::string_view::npos;
}

/// Splits "WORD(2)" into "WORD" and 2.
std::pair<std::string_view, int> SplitVariant(std::string_view word) {
  const size_t open = word.rfind('(');
  if (!word.ends_with(')') || open == 0 || open == std::string_view::npos) return {word, 1};
  const auto variant = TryParse<int>(word.substr(open + 1, word.size() - open - 2));
  if (!variant) return {word, 1};
  return {SplitVariant(word.substr(0, open)).first, *variant};
}

Line SplitLine(std::string_view text, bool has_probability, const UnitSet& listed_units) {
  const std::string composed = Compose(text);
  const std::vector<std::string_view> fields = SplitSymbols(composed);
  Line line;
  std::tie(line.word, line.variant) = SplitVariant(fields[0]);
  auto field = fields.begin() + 1;
  if (field != fields.end() && TryParse<double>(*field) &&
      (has_probability || (field->find('.') != field->npos && !listed_units.contains(*field)))) {
    line.probability = *field++;
  }
  line.units.assign(field, fields.end());
  return line;
}

/// The units that no reading of a "#" could turn into a comment.
UnitSet CertainUnits(const std::vector<Line>& lines) {
  UnitSet units = {std::string(kCommentMark)};
  for (const Line& line : lines) {
    if (line.word.starts_with(kCommentMark)) continue;
    units.insert(line.units.begin(), std::find(line.units.begin(), line.units.end(), kCommentMark));
  }
  return units;
}

/// Words and units may be called "#" or begin with it, so a comment is known by not being units.
void RemoveComments(const UnitSet& units, std::vector<Line>& lines) {
  const auto is_unit = [&](const std::string& field) { return units.contains(field); };
  for (Line& line : lines) {
    const auto mark = std::find(line.units.begin(), line.units.end(), kCommentMark);
    if (!std::all_of(mark, line.units.end(), is_unit)) line.units.erase(mark, line.units.end());
  }
  std::erase_if(lines, [&](const Line& line) {
    if (!line.word.starts_with(kCommentMark)) return false;
    const ptrdiff_t num_units = std::count_if(line.units.begin(), line.units.end(), is_unit);
    if (IsAllCommentMarks(line.word) && num_units < std::ssize(line.units)) return true;
    return num_units == 0 && line.probability.empty();
  });
}

/// A tag such as <UNK> or [NOISE] is a unit of its own.
std::vector<std::string> Spell(const std::string& word) {
  const bool is_tag = (word.starts_with('<') && word.ends_with('>')) ||
                      (word.starts_with('[') && word.ends_with(']'));
  if (is_tag) return {word};
  std::vector<std::string> characters = SplitCharacters(word);
  std::erase(characters, kByteOrderMark);
  return characters;
}

std::vector<Line> ReadLines(const std::string& name, const LexiconFormat& format,
                            const UnitSet& listed_units) {
  std::vector<Line> lines;
  Input input(name);
  LineReader reader(input.stream(), input.name());
  reader.ForEach([&](std::string_view text) {
    if (IsCommentLine(text)) return;
    lines.push_back(SplitLine(text, format.has_probabilities, listed_units));
    lines.back().number = reader.line_number();
  });
  RemoveComments(listed_units.empty() ? CertainUnits(lines) : listed_units, lines);
  std::erase_if(lines, [&](const Line& line) {
    if (!IsReservedWord(line.word)) return false;
    Warn("{}:{}: leaving out \"{}\", which is not a word.", name, line.number, line.word);
    return true;
  });
  if (lines.empty()) throw Error("{} has no words. It needs lines of \"word unit...\".", name);
  const auto is_bare = [](const Line& line) { return line.units.empty(); };
  if (format.spell_bare_words && std::all_of(lines.begin(), lines.end(), is_bare)) {
    for (Line& line : lines) line.units = Spell(line.word);
  }
  return lines;
}

std::vector<std::string> UnitsInUse(const std::vector<Line>& lines, const std::string& extra_unit) {
  UnitSet units;
  for (const Line& line : lines) units.insert(line.units.begin(), line.units.end());
  if (!extra_unit.empty()) units.insert(extra_unit);
  return {units.begin(), units.end()};
}

/// One may be part of a word, or a unit of its own, but elsewhere it was meant to part two fields.
void RefuseNoBreakSpaces(const Line& line) {
  constexpr std::string_view kNoBreakSpace = "\u00A0";
  for (const std::string& field : line.units.empty() ? std::vector{line.word} : line.units) {
    if (field != kNoBreakSpace && field.find(kNoBreakSpace) != std::string::npos) {
      throw Error("\"{}\" holds a no-break space (U+00A0). Put a plain space in its place.", field);
    }
  }
}

Pronunciation ToPronunciation(const Line& line, const SymbolTable& units,
                              const LexiconFormat& format) {
  RefuseNoBreakSpaces(line);
  if (line.units.empty()) {
    throw Error("\"{}\" has no units. List them after the word, or remove the line.", line.word);
  }
  Pronunciation pronunciation{.word = line.word, .units = {}};
  if (format.has_probabilities || !line.probability.empty()) {
    pronunciation.probability = TryParse<double>(line.probability).value_or(0);
    if (!(pronunciation.probability > 0 && pronunciation.probability <= 1)) {
      throw Error("\"{}\" must be followed by a probability above 0 and at most 1, not by \"{}\".",
                  line.word, line.probability.empty() ? line.units[0] : line.probability);
    }
  }
  for (const std::string& unit : line.units) {
    const std::optional<int> id = units.Find(unit);
    if (!id) {
      throw Error("the unit \"{}\" of \"{}\" is not in {}. Add it there, or correct the line.",
                  unit, line.word, format.units_file);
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
  std::vector<Line> lines = ReadLines(name, format, {lexicon.units.begin(), lexicon.units.end()});
  if (lexicon.units.empty()) lexicon.units = UnitsInUse(lines, format.extra_unit);

  // Sorting a file can put WORD(2) before WORD.
  std::stable_sort(lines.begin(), lines.end(),
                   [](const Line& a, const Line& b) { return a.variant < b.variant; });
  const SymbolTable units = NumberUnits(lexicon.units);
  std::vector<Pronunciation> listed;
  listed.reserve(lines.size());
  for (const Line& line : lines) {
    listed.push_back(At(fmt::format("{}:{}", name, line.number),
                        [&] { return ToPronunciation(line, units, format); }));
  }
  SortAndRemoveRepeats(lexicon, std::move(listed));
  return lexicon;
}

std::vector<std::string> ReadHeadwords(const std::string& name) {
  std::vector<std::string> words;
  ForEachLine(name, [&](std::string_view line) {
    const std::string_view word = SplitVariant(SplitFirstField(line).first).first;
    if (!IsCommentLine(line) && !IsAllCommentMarks(word) && !IsReservedWord(word)) {
      words.push_back(Compose(word));
    }
  });
  if (words.empty()) throw Error("{} has no words. It needs one at the start of each line.", name);
  return words;
}

bool IsReservedWord(std::string_view word) {
  return word == "<s>" || word == "</s>" || word == kEpsilon || word == kBackoffSymbol;
}

}  // namespace ossicle
