#include "lang/lexicon-entries.h"

#include <algorithm>
#include <cctype>
#include <optional>
#include <tuple>

#include "base/text.h"
#include "base/unicode.h"
#include "io/input.h"

namespace ossicle {
namespace {

using Fields = std::vector<std::string>;

constexpr std::string_view kIfItIsAUnit = "If it is a unit, list the units in units.txt.";

struct Line {
  LexiconEntry entry;  // Its `units` begin as all the fields after the word.
  /// How many of those stand before the gap that ends the first column, if the line has one.
  std::optional<size_t> first_column;
  bool has_tab = false;
  /// How many stand before the last tab.
  size_t before_last_tab = 0;
  /// Whether some column after the first holds several fields.
  bool has_spaced_column = false;
};

/// Also with a decimal comma or as a percentage. "nan" and "inf" are syllables.
std::optional<double> AsNumber(std::string field) {
  if (field.find_first_of("0123456789") == std::string::npos) return std::nullopt;
  std::ranges::replace(field, ',', '.');
  const bool is_percentage = field.ends_with('%');
  if (is_percentage) field.pop_back();
  const std::optional<double> number = TryParse<double>(field);
  return number && is_percentage ? *number / 100 : number;
}

bool IsNumber(const std::string& field) { return AsNumber(field).has_value(); }

bool IsDigits(std::string_view field) {
  return field.find_first_not_of("0123456789") == std::string_view::npos;
}

bool Contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// A spreadsheet may put the text between its tabs in quotes.
std::string WithoutCellQuotes(std::string_view text) {
  const auto is_quoted = [](std::string_view cell) {
    return cell.size() > 2 && cell.front() == '"' && cell.back() == '"' && cell[1] != ' ';
  };
  const std::vector<std::string_view> cells = Split(text, '\t');
  if (cells.size() == 1 || !is_quoted(cells.back())) return std::string(text);
  Fields bare;
  for (const std::string_view cell : cells) {
    if (!is_quoted(cell)) {
      bare.emplace_back(cell);
      continue;
    }
    bare.emplace_back();
    for (size_t i = 1; i + 1 < cell.size(); ++i) {
      bare.back() += cell[i];
      if (cell[i] == '"') ++i;  // One inside is doubled.
    }
  }
  return Join(bare, "\t");
}

Line SplitTypedLine(std::string_view text) {
  Line line;
  line.entry.units = SplitWords(text);
  if (line.entry.units.empty()) return line;
  const auto fields_before = [&](size_t offset) {
    return std::max<size_t>(SplitWords(text.substr(0, offset)).size(), 1) - 1;
  };
  line.has_tab = Contains(text, "\t");
  if (line.has_tab) {
    line.before_last_tab = fields_before(text.rfind('\t'));
    line.has_spaced_column =
        std::ranges::any_of(Split(text.substr(text.find('\t')), '\t'),
                            [](std::string_view column) { return SplitFields(column).size() > 1; });
  }
  const size_t gap = line.has_tab ? text.find('\t') : text.find("  ");
  const size_t space = text.find(' ');
  if (gap != std::string_view::npos) {
    line.first_column = fields_before(gap);
  } else if (space != std::string_view::npos && fields_before(space) > 0) {
    line.first_column = fields_before(space);  // A no-break space holds the first words together.
    line.has_tab = true;
  }
  return line;
}

std::vector<Line> ReadLines(const std::string& name, const LexiconFormat& format) {
  std::vector<Line> lines;
  Input input(name);
  LineReader reader(input.stream(), input.name());
  reader.ForEach([&](std::string_view text) {
    if (text.starts_with(";;;")) return;
    Line line;
    Fields& fields = line.entry.units;
    if (format.is_compiled) {
      for (const auto field : SplitSymbols(reader.untrimmed_line()))
        fields.push_back(Compose(field));
    } else {
      line = SplitTypedLine(WithoutCellQuotes(text));
    }
    if (fields.empty()) return;
    std::tie(line.entry.word, line.entry.variant) = SplitVariant(fields.front());
    fields.erase(fields.begin());
    line.entry.line_number = reader.line_number();
    lines.push_back(std::move(line));
  });
  return lines;
}

class LexiconParser {
 public:
  LexiconParser(std::string name, const LexiconFormat& format, const UnitSet& listed_units)
      : name_(std::move(name)),
        format_(format),
        listed_(listed_units),
        lines_(ReadLines(name_, format)) {}

  std::vector<LexiconEntry> Entries() && {
    RemoveComments();
    if (!format_.is_compiled) {
      RemoveHeading();
      RefuseOtherSeparators();
      RefuseOtherNotations();
      RefuseTitle();
      RefuseSeveralWords();
      RefuseFurtherColumns();
      for (Line& line : lines_) RemoveAnnotation(line.entry);
    }
    TakeProbabilities();
    if (listed_.empty()) {
      RefuseStrayNumbers();
      RefuseStrayWords();
    }
    std::vector<LexiconEntry> entries;
    entries.reserve(lines_.size());
    for (Line& line : lines_) entries.push_back(std::move(line.entry));
    return entries;
  }

 private:
  template <typename... Args>
  [[noreturn]] void Refuse(const LexiconEntry& entry, fmt::format_string<Args...> format,
                           Args&&... args) const {
    throw Error("{}:{}: {}", name_, entry.line_number,
                fmt::format(format, std::forward<Args>(args)...));
  }

  /// The listed units or, failing those, the fields that `select(line)` gives.
  template <typename Select>
  UnitSet KnownUnits(Select&& select) const {
    if (!listed_.empty()) return listed_;
    UnitSet units;
    for (const Line& line : lines_) {
      const std::span<const std::string> fields = select(line);
      units.insert(fields.begin(), fields.end());
    }
    return units;
  }

  static bool MayBeComment(std::string_view first_field) {
    return first_field.starts_with('#') || IsCommentMark(first_field);
  }

  static bool MayBeginComment(std::string_view field) {
    return IsCommentMark(field) ||
           (field.size() > 2 && field[0] == '#' && !IsDigits(field.substr(1)));
  }

  /// Words and units may be called "#" or begin with it, so a comment is known by not being units.
  void RemoveComments() {
    const UnitSet units = KnownUnits([](const Line& line) -> std::span<const std::string> {
      const Fields& fields = line.entry.units;
      if (MayBeComment(line.entry.word)) return {};
      return {fields.begin(), std::ranges::find_if(fields, MayBeginComment)};
    });
    const bool is_word_list =
        format_.spell_bare_words && std::ranges::all_of(lines_, [](const Line& line) {
          return line.entry.units.empty() || MayBeComment(line.entry.word);
        });
    std::erase_if(lines_, [&](Line& line) {
      const std::string& word = line.entry.word;
      Fields& fields = line.entry.units;
      const auto is_unit = [&](const std::string& field) {
        return units.contains(field) ||
               (listed_.empty() && (field == "#" || Contains(word, field)));
      };
      const auto mark = std::ranges::find_if(fields, MayBeginComment);
      if (!std::all_of(mark, fields.end(), is_unit)) fields.erase(mark, fields.end());

      if (!MayBeComment(word)) return false;
      if (fields.empty()) return !is_word_list && word != ";";
      const bool is_weighted = IsNumber(fields[0]) && fields.size() > 1;
      const auto first = fields.begin() + (is_weighted ? 1 : 0);
      if (IsCommentMark(word)) return !std::all_of(first, fields.end(), is_unit);
      return !is_weighted && std::none_of(first, fields.end(), is_unit);
    });
  }

  /// A spreadsheet's first row may name the columns.
  void RemoveHeading() {
    const auto is_among = [](std::string field, std::initializer_list<std::string_view> names) {
      for (char& c : field) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
      return std::ranges::find(names, field) != names.end();
    };
    if (lines_.empty() || lines_[0].entry.units.empty()) return;
    const LexiconEntry& first = lines_[0].entry;
    if (is_among(first.units.back(), {"pronunciation", "phones", "phonemes", "transcription"})) {
      lines_.erase(lines_.begin());
    }
  }

  void RefuseOtherSeparators() const {
    const auto holds_separator = [](const Line& line) {
      const std::string& word = line.entry.word;
      return word.find_first_of(",;", 1) < word.size() - 1;
    };
    if (lines_.size() < 2 || !std::ranges::all_of(lines_, holds_separator)) return;
    Refuse(lines_[0].entry,
           "every word has a comma or a semicolon inside, as \"{}\" has. Separate "
           "the columns with tabs or spaces.",
           lines_[0].entry.word);
  }

  /// Festival's ("word" nil (w er d)), and a dictionary's /wɜːd/.
  void RefuseOtherNotations() const {
    const auto is_enclosed = [](const Line& line) {
      const Fields& fields = line.entry.units;
      if (fields.empty()) return false;
      return (line.entry.word.starts_with("(\"") && fields.back().ends_with(')')) ||
             (fields.front().starts_with('/') && fields.back().ends_with('/'));
    };
    if (!listed_.empty() || 2 * std::ranges::count_if(lines_, is_enclosed) <= std::ssize(lines_)) {
      return;
    }
    const LexiconEntry& entry = std::ranges::find_if(lines_, is_enclosed)->entry;
    Refuse(entry,
           "\"{} {}\" has slashes or brackets, which would become parts of units. Write the word "
           "and then its units, with spaces between them. {}",
           entry.word, Join(entry.units, " "), kIfItIsAUnit);
  }

  /// Above a table with tabs, a line of words that no entry has for units.
  void RefuseTitle() const {
    if (lines_.size() < 2 || lines_[0].has_tab || lines_[0].entry.units.size() < 2) return;
    const LexiconEntry& first = lines_[0].entry;
    for (const Line& line : std::span(lines_).subspan(1)) {
      const auto is_shared = [&](const std::string& field) {
        return !IsNumber(field) && std::ranges::count(first.units, field) > 0;
      };
      if (!line.has_tab || std::ranges::any_of(line.entry.units, is_shared)) return;
    }
    if (!listed_.empty()) return;
    Refuse(first,
           "this line has no tab, and no unit in common with the others. If it is a title, begin "
           "it with #.");
  }

  void RefuseSeveralWords() const {
    const auto count = [&](auto&& test) { return std::ranges::count_if(lines_, test); };
    const auto num_plain = count([](const Line& line) { return line.first_column == 0U; });
    const bool has_columns = 10 * num_plain >= 9 * std::ssize(lines_);
    const UnitSet units = KnownUnits([](const Line& line) {
      const Fields& fields = line.entry.units;
      return std::span(fields).subspan(std::min(line.first_column.value_or(0), fields.size()));
    });
    for (const Line& line : lines_) {
      const Fields& fields = line.entry.units;
      const size_t extra = line.first_column.value_or(0);
      if (extra == 0 || extra >= fields.size() || (!line.has_tab && num_plain == 0)) continue;
      for (const std::string& field : std::span(fields).first(extra)) {
        if (IsAnnotation(line.entry, field)) continue;
        if (IsNumber(field) ? num_plain == 0 : units.contains(field) && !has_columns) continue;
        Refuse(line.entry,
               "\"{} {}\" is several words, but an entry is for one. Give each its own line, or "
               "join them with _ here and in the transcripts.",
               line.entry.word, Join(std::span(fields).first(extra), " "));
      }
    }
  }

  /// Where tabs separate columns and spaces units, only numbers can fill a third column.
  void RefuseFurtherColumns() const {
    const auto has_further_column = [](const Line& line) {
      const std::span<const std::string> fields = line.entry.units;
      if (line.first_column != 0U || line.before_last_tab >= fields.size()) return false;
      return !std::ranges::all_of(fields.first(line.before_last_tab), [&](const auto& field) {
        return IsNumber(field) || IsAnnotation(line.entry, field);
      });
    };
    const bool has_columns =
        std::ranges::all_of(lines_, [](const Line& line) { return line.first_column == 0U; }) &&
        std::ranges::any_of(lines_, &Line::has_spaced_column);
    if (!listed_.empty() || !has_columns) return;
    const auto line = std::ranges::find_if(lines_, has_further_column);
    if (line == lines_.end()) return;
    Refuse(line->entry,
           "\"{}\" has a further column beside its units. Remove it, and give each "
           "pronunciation its own line. {}",
           line->entry.word, kIfItIsAUnit);
  }

  /// "(2)" apart from its word, or HTK's output symbol, "[WORD]" or "[]".
  static bool IsAnnotation(const LexiconEntry& entry, const std::string& field) {
    return field == "[]" || field == '[' + entry.word + ']' ||
           SplitVariant('_' + field).first.size() == 1;
  }

  void RemoveAnnotation(LexiconEntry& entry) const {
    Fields& fields = entry.units;
    if (fields.size() < 2 || listed_.contains(fields[0]) || !IsAnnotation(entry, fields[0])) return;
    entry.variant = std::max(entry.variant, SplitVariant('_' + fields[0]).second);
    fields.erase(fields.begin());
  }

  /// Tones, X-SAMPA's vowels and the digits of a spelling are units; other numbers never are.
  bool CannotBeUnit(const std::string& field) const {
    return IsNumber(field) && (listed_.empty() ? !IsDigits(field) : !listed_.contains(field));
  }

  /// The numbers that stand after some other unit, where no probability can.
  UnitSet NumberedUnits() const {
    return KnownUnits([](const Line& line) -> std::span<const std::string> {
      return {std::ranges::find_if_not(line.entry.units, IsNumber), line.entry.units.end()};
    });
  }

  bool HasProbabilityColumn() const {
    const auto begins_with_number = [](const Line& line) {
      return line.entry.units.size() > 1 && IsNumber(line.entry.units[0]);
    };
    const auto shows_column = [&](const Line& line) {
      const Fields& fields = line.entry.units;
      return CannotBeUnit(fields[0]) || (listed_.empty() && !Contains(line.entry.word, fields[0]) &&
                                         !std::ranges::all_of(fields, IsNumber));
    };
    return format_.has_probabilities || (std::ranges::all_of(lines_, begins_with_number) &&
                                         std::ranges::any_of(lines_, shows_column));
  }

  void TakeProbabilities() {
    const bool has_column = HasProbabilityColumn();
    const bool has_some = std::ranges::any_of(lines_, [&](const Line& line) {
      return !line.entry.units.empty() && CannotBeUnit(line.entry.units[0]);
    });
    const UnitSet units = NumberedUnits();
    for (Line& line : lines_) {
      LexiconEntry& entry = line.entry;
      Fields& fields = entry.units;
      if (fields.empty()) continue;
      const auto is_weight = [&](const std::string& field) {
        return CannotBeUnit(field) || (IsNumber(field) && !units.contains(field) &&
                                       !Contains(entry.word, field) && !IsNumber(fields.back()));
      };
      if (!has_column && !(has_some && is_weight(fields[0]))) continue;
      entry.probability = AsNumber(fields[0]).value_or(0);
      if (!(entry.probability > 0 && entry.probability <= 1)) {
        Refuse(entry,
               "\"{}\" must be followed by a probability above 0 and at most 1, not by "
               "\"{}\".{}",
               entry.word, fields[0],
               format_.has_probabilities ? "" : fmt::format(" {}", kIfItIsAUnit));
      }
      // MFA and Kaldi follow it with three weights of silence, which CTC's blank makes needless.
      constexpr ptrdiff_t kWithSilence = 4;
      const bool has_silence = std::ssize(fields) > kWithSilence &&
                               std::all_of(&fields[1], &fields[kWithSilence], IsNumber) &&
                               std::any_of(&fields[1], &fields[kWithSilence], is_weight);
      fields.erase(fields.begin(), fields.begin() + (has_silence ? kWithSilence : 1));
    }
  }

  void RefuseStrayNumbers() const {
    constexpr size_t kLongestTone = 3;
    constexpr size_t kMaxTones = 20;
    const auto is_numbers = [](const Line& line) {
      return std::ranges::all_of(line.entry.units, IsNumber);
    };
    // Units may be ids, such as those of clusters, but letters are not.
    const bool are_ids = !format_.spell_bare_words &&
                         2 * std::ranges::count_if(lines_, is_numbers) > std::ssize(lines_);
    const UnitSet units = NumberedUnits();
    UnitSet tones;
    for (const Line& line : lines_) {
      for (const std::string& field : line.entry.units) {
        if (!IsNumber(field) || Contains(line.entry.word, field)) continue;
        if (IsDigits(field) && are_ids) continue;
        tones.insert(field);
        if (IsDigits(field) && field.size() <= kLongestTone && tones.size() <= kMaxTones &&
            (units.contains(field) || (is_numbers(line) && !format_.spell_bare_words))) {
          continue;
        }
        Refuse(line.entry, "the number {} stands among the units of \"{}\". Remove it. {}", field,
               line.entry.word, kIfItIsAUnit);
      }
    }
  }

  /// Finds "new york N UW Y AO R K" where nothing but the look of "york" tells it from a unit.
  void RefuseStrayWords() const {
    const auto is_letters = [](std::string_view field) {
      LetterCensus census;
      census.Add(field);
      return census.upper_case() + census.lower_case() == std::ssize(SplitCharacters(field));
    };
    const auto is_ascii = [](std::string_view field) { return std::isalpha(field[0] & 0xFF) != 0; };
    UnitSet words;
    UnitSet last_units;
    for (const Line& line : lines_) {
      words.insert(line.entry.word);
      // The second half of a line is past any words. A unit alone is often a noise's long name.
      const Fields& fields = line.entry.units;
      if (fields.size() > 1)
        last_units.insert(fields.begin() + std::ssize(fields) / 2, fields.end());
    }
    size_t longest = 2;
    for (const std::string& unit : last_units) {
      if (is_letters(unit)) longest = std::max(longest, SplitCharacters(unit).size());
    }
    for (const Line& line : lines_) {
      const LexiconEntry& entry = line.entry;
      if (line.first_column == 0U || entry.units.size() < 2) continue;
      const std::string& field = entry.units[0];
      if (last_units.contains(field) || !is_letters(field) || !is_letters(entry.word) ||
          Contains(entry.word, field) || is_ascii(field) != is_ascii(entry.word)) {
        continue;
      }
      if (SplitCharacters(field).size() <= longest + (words.contains(field) ? 0 : 1)) continue;
      Refuse(entry,
             "\"{} {}\" seems to be several words, but an entry is for one. Give each its "
             "own line. {}",
             entry.word, field, kIfItIsAUnit);
    }
  }

  std::string name_;
  const LexiconFormat& format_;
  const UnitSet& listed_;
  std::vector<Line> lines_;
};

}  // namespace

std::vector<LexiconEntry> ReadLexiconEntries(const std::string& name, const LexiconFormat& format,
                                             const UnitSet& listed_units) {
  return LexiconParser(name, format, listed_units).Entries();
}

std::pair<std::string_view, int> SplitVariant(std::string_view word) {
  const size_t open = word.rfind('(');
  if (!word.ends_with(')') || open == 0 || open == std::string_view::npos) return {word, 1};
  const auto variant = TryParse<int>(word.substr(open + 1, word.size() - open - 2));
  if (!variant) return {word, 1};
  return {SplitVariant(word.substr(0, open)).first, *variant};
}

bool IsCommentMark(std::string_view field) {
  return field == "//" || field.find_first_not_of('#') == std::string_view::npos ||
         field.find_first_not_of(';') == std::string_view::npos;
}

}  // namespace ossicle
