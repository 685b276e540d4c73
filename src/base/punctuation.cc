#include "base/punctuation.h"

#include <unicode/uchar.h>

#include <memory>

#include "base/icu.h"
#include "base/unicode.h"

namespace ossicle {
namespace {

struct Marks {
  // Unicode counts the last three as symbols, but people type them as quotes and flourishes.
  icu::UnicodeSet all = CharacterSet("[[:P:]`´～]");
  // These stand for words: per cent, and, at, number, section, minutes, and Burmese particles.
  icu::UnicodeSet spoken = CharacterSet(R"([%％﹪٪‰‱؉؊\&＆﹠⁊@＠﹫#＃﹟§′″‴\u104C-\u104F])");
  icu::UnicodeSet apostrophes = CharacterSet(R"([‘’＇`´\u055A])");
  icu::UnicodeSet hyphens = CharacterSet(R"([\-\u2010\u2011－﹣])");
  // Armenian writes its stress, exclamation and question marks inside the word.
  icu::UnicodeSet intonation = CharacterSet(R"([\u055B\u055C\u055E])");
  // The last two are Tibetan's marks between syllables.
  icu::UnicodeSet within_words = CharacterSet(R"([\'/／*\u0F0B\u0F0C])");
  icu::UnicodeSet within_numbers = CharacterSet(R"([.,\:：–\u2012\u066B\u066C])");
  icu::UnicodeSet before_numbers = CharacterSet(R"([\-–.\u066B*])");
  icu::UnicodeSet letters = CharacterSet("[[:L:][:M:]]");
  icu::UnicodeSet letters_and_digits = CharacterSet("[[:L:][:M:][:N:]]");
  icu::UnicodeSet ends_of_terms = CharacterSet(R"([[:L:][:M:][:N:][:Pe:].…\-–*])");
};

const Marks& TheMarks() {
  static const Marks marks;
  return marks;
}

bool BeginsWithNumber(std::string_view text) {
  const auto [first, length] = FirstCodePoint(text);
  if (first == '.' || u_charType(first) == U_CURRENCY_SYMBOL) text.remove_prefix(length);
  return u_isdigit(FirstCodePoint(text).value);
}

/// Whether a hyphen between these joins two words that can stand alone, as in "well-known", and not
/// a letter or a number to a word, as in "e-mail" and "COVID-19".
bool JoinsWholeWords(std::string_view before, std::string_view after) {
  for (int i = 0; i < 2; ++i) {
    const CodePoint left = LastCodePoint(before);
    const CodePoint right = FirstCodePoint(after);
    if (!TheMarks().letters.contains(left.value) || !TheMarks().letters.contains(right.value)) {
      return false;
    }
    before.remove_suffix(left.length);
    after.remove_prefix(right.length);
  }
  return true;
}

/// Whether the mark is needed to say what stands around it, though UAX 29 may break there.
bool IsSpoken(std::string_view before, UChar32 mark, std::string_view after) {
  const Marks& marks = TheMarks();
  const UChar32 left = LastCodePoint(before).value;
  const UChar32 right = FirstCodePoint(after).value;
  if (marks.spoken.contains(mark)) return true;
  if (marks.letters_and_digits.contains(left) && marks.letters_and_digits.contains(right)) {
    if (mark == '-') return !JoinsWholeWords(before, after);
    return marks.within_words.contains(mark) ||
           (marks.within_numbers.contains(mark) && u_isdigit(left) && u_isdigit(right));
  }
  if (mark == '.' && left == '-') return u_isdigit(right);
  // As in "3%-5%", a sign may follow another mark, but not a word or a row of dots.
  return marks.before_numbers.contains(mark) && !marks.ends_of_terms.contains(left) &&
         (mark == '.' ? u_isdigit(right) : BeginsWithNumber(after));
}

std::string UnifyMarks(std::string_view text) {
  const Marks& marks = TheMarks();
  std::string unified;
  ForEachCodePoint(text, [&](UChar32 c, std::string_view bytes) {
    if (marks.intonation.contains(c)) return;
    unified += marks.apostrophes.contains(c) ? "'" : marks.hyphens.contains(c) ? "-" : bytes;
  });
  return unified;
}

}  // namespace

std::string StripPunctuation(std::string_view text) {
  thread_local const std::unique_ptr<icu::BreakIterator> words(CallIcu([](UErrorCode& status) {
    return icu::BreakIterator::createWordInstance(icu::Locale::getRoot(), status);
  }));
  const Marks& marks = TheMarks();
  const std::string unified = UnifyMarks(text);
  text = unified;
  SetText(*words, text);

  const auto stays = [&](size_t begin, UChar32 mark, size_t end) {
    const std::string_view before = text.substr(0, begin);
    const std::string_view after = text.substr(end);
    if (IsSpoken(before, mark, after)) return true;
    if (!marks.letters_and_digits.contains(LastCodePoint(before).value)) return false;
    // UAX 29 lets underscores end a word, but there they only mark italics.
    if (u_charType(mark) == U_CONNECTOR_PUNCTUATION) {
      return marks.letters_and_digits.contains(FirstCodePoint(after).value) != 0;
    }
    return !words->isBoundary(static_cast<int32_t>(begin));
  };

  std::string stripped;
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end) {
    const auto [c, length] = FirstCodePoint(text.substr(begin));
    const size_t tag = TagLength(text.substr(begin));
    end = begin + std::max(length, tag);
    const bool kept = tag > 0 || !marks.all.contains(c) || stays(begin, c, end);
    stripped += kept ? text.substr(begin, end - begin) : " ";
  }
  return stripped;
}

}  // namespace ossicle
