#include "base/unicode.h"

#include <unicode/uchar.h>
#include <unicode/uscript.h>

#include <algorithm>

#include "base/icu.h"
#include "base/text.h"

namespace ossicle {
namespace {

constexpr UChar32 kZeroWidthSpace = 0x200B;
constexpr UChar32 kSoftHyphen = 0xAD;

bool IsAmong(UChar32 c, std::u32string_view characters) {
  return characters.find(static_cast<char32_t>(c)) != std::u32string_view::npos;
}

/// The joiners U+200C and U+200D are not among these: they spell words, as in Persian.
bool IsInvisible(UChar32 c) {
  return c == kSoftHyphen || IsAmong(c, U"\u2060\uFEFF") ||
         u_hasBinaryProperty(c, UCHAR_BIDI_CONTROL);
}

/// The length of the escape sequence that sets a colour at the start of `text`, or 0.
size_t ColourLength(std::string_view text) {
  if (!text.starts_with("\x1B[")) return 0;
  const size_t end = text.find_first_not_of("0123456789;", 2);
  return end != std::string_view::npos && text[end] == 'm' ? end + 1 : 0;
}

bool IsOfUnspacedScript(UChar32 c) {
  constexpr UChar32 kFirstThai = 0xE00;  // Below it are only marks that Latin shares.
  if (c < kFirstThai) return false;
  // Thai, Lao, Khmer, Burmese and their neighbours need a dictionary to find a line's breaks.
  if (u_getIntPropertyValue(c, UCHAR_LINE_BREAK) == U_LB_COMPLEX_CONTEXT) return true;
  if (u_ispunct(c) && u_getIntPropertyValue(c, UCHAR_EAST_ASIAN_WIDTH) == U_EA_FULLWIDTH)
    return true;
  return std::ranges::any_of(
      std::initializer_list<UScriptCode>{USCRIPT_HAN, USCRIPT_HIRAGANA, USCRIPT_KATAKANA,
                                         USCRIPT_BOPOMOFO, USCRIPT_YI, USCRIPT_TIBETAN,
                                         USCRIPT_THAI, USCRIPT_LAO, USCRIPT_KHMER, USCRIPT_MYANMAR},
      [c](UScriptCode script) { return uscript_hasScript(c, script); });
}

bool EndsUnspaced(std::string_view word) {
  return !word.empty() && BeginsUnspaced(SplitCharacters(word).back());
}

bool IsTag(std::string_view word) { return !word.empty() && TagLength(word) == word.size(); }

}  // namespace

std::vector<std::string> SplitWords(std::string_view line) {
  RequireUtf8(line);
  std::vector<std::string> words;
  std::string word;
  const auto end_word = [&] {
    if (!word.empty()) words.push_back(Compose(word));
    word.clear();
  };
  while (!line.empty()) {
    const auto [c, length] = FirstCodePoint(line);
    if (const size_t colour = ColourLength(line)) {
      line.remove_prefix(colour);
      continue;
    }
    if (c > ' ' && c < 0x7F) {
      word += line.front();
    } else if (u_isUWhiteSpace(c) || u_charType(c) == U_CONTROL_CHAR || c == kZeroWidthSpace) {
      end_word();
    } else if (!IsInvisible(c)) {
      word += line.substr(0, length);
    }
    line.remove_prefix(length);
  }
  end_word();
  return words;
}

size_t TagLength(std::string_view text) {
  if (!text.starts_with('<') && !text.starts_with('[')) return 0;
  const bool angled = text[0] == '<';
  const size_t end = text.find_first_of(angled ? "<> " : "[] ", 1);
  const bool closed = end != std::string_view::npos && text[end] == (angled ? '>' : ']');
  return closed && end > 1 ? end + 1 : 0;
}

std::vector<std::string> SpellWord(std::string_view word) {
  if (IsTag(word)) return {std::string(word)};
  std::vector<std::string> characters;
  size_t offset = 0;
  size_t tag_end = 0;
  for (std::string& character : SplitCharacters(word)) {
    const std::string_view rest = word.substr(offset);
    const bool in_tag = offset < tag_end;
    if (!in_tag && IsAscii(rest.substr(0, TagLength(rest)))) tag_end = offset + TagLength(rest);
    offset += character.size();
    if (in_tag) {
      characters.back() += character;
    } else {
      characters.push_back(std::move(character));
    }
  }
  return characters;
}

bool BeginsUnspaced(std::string_view word) {
  return IsOfUnspacedScript(FirstCodePoint(word).value);
}

std::string JoinWords(std::span<const std::string> words) {
  const bool spelled = std::ranges::any_of(words, BeginsUnspaced) &&
                       std::ranges::all_of(words, [](const std::string& word) {
                         return SpellWord(word).size() == 1;
                       });
  std::string line;
  for (size_t i = 0; i < words.size(); ++i) {
    if (i > 0) {
      const bool joined = spelled ? !IsTag(words[i - 1]) && !IsTag(words[i])
                                  : BeginsUnspaced(words[i]) && EndsUnspaced(words[i - 1]);
      if (!joined) line += ' ';
    }
    line += words[i];
  }
  return line;
}

int DisplayWidth(std::string_view text) {
  int width = 0;
  ForEachCodePoint(text, [&](UChar32 c, std::string_view) {
    if ((U_GET_GC_MASK(c) & (U_GC_MN_MASK | U_GC_ME_MASK | U_GC_CF_MASK)) != 0) return;
    const int kind = u_getIntPropertyValue(c, UCHAR_EAST_ASIAN_WIDTH);
    width += kind == U_EA_WIDE || kind == U_EA_FULLWIDTH ? 2 : 1;
  });
  return width;
}

void LetterCensus::Add(std::string_view line) {
  for (const std::string& word : SplitWords(line)) {
    if (word == "I" || word.starts_with("I'") || word.starts_with("I’")) ++not_turkic_;
    for (std::string_view rest = word; !rest.empty();) {
      const auto [c, length] = FirstCodePoint(rest);
      if (u_isalpha(c)) AddLetter(c);
      rest.remove_prefix(std::max(length, TagLength(rest)));
    }
  }
}

void LetterCensus::AddLetter(int32_t letter) {
  ++letters_;
  upper_case_ += u_isupper(letter) ? 1 : 0;
  lower_case_ += u_islower(letter) ? 1 : 0;
  plain_i_ += letter == 'i' || letter == 'I' ? 1 : 0;
  not_turkic_ += letter == 'w' ? 1 : 0;
  if (letter < 0x80) return;
  unspaced_ += IsOfUnspacedScript(letter) ? 1 : 0;
  greek_ += uscript_hasScript(letter, USCRIPT_GREEK) ? 1 : 0;
  lithuanian_ += IsAmong(letter, U"ėĖįĮųŲ") ? 1 : 0;
  turkic_ += IsAmong(letter, U"ıİğĞ") ? 1 : 0;
}

// An English word among Chinese ones has many letters for their one or two.
bool LetterCensus::IsUnspaced() const { return 3 * unspaced_ > letters_; }

std::string LetterCensus::CasingLanguage() const {
  // Turkish has two of its own letters for three plain ones. A few Turkish names in another
  // language stay far below that, and English also shows by its w and its pronoun I.
  if (8 * (turkic_ - 2 * not_turkic_) > plain_i_) return "tr";
  if (2 * greek_ > letters_) return "el";
  if (100 * lithuanian_ > letters_) return "lt";
  return "und";
}

}  // namespace ossicle
