#include "tune/unit-names.h"

#include <unicode/translit.h>

#include <memory>

#include "base/icu.h"
#include "base/unicode.h"
#include "lang/pieces.h"

namespace ossicle {

std::vector<std::string> FoldUnits(std::span<const std::string> units, NormalizerOptions::Case to) {
  LetterCensus census;
  for (const std::string& unit : units) census.Add(unit);
  const Normalizer folder({.fold_case = to, .language = census.CasingLanguage()});
  std::vector<std::string> folded;
  for (const std::string& unit : units) {
    const std::vector<std::string> words = folder.Words(unit);
    const bool keeps_length =
        words.size() == 1 && SplitCodePoints(words[0]).size() == SplitCodePoints(unit).size();
    folded.push_back(keeps_length ? words[0] : unit);
  }
  return folded;
}

std::vector<std::string> RomanizeUnits(std::span<const std::string> units) {
  const std::unique_ptr<icu::Transliterator> to_latin(CallIcu([](UErrorCode& status) {
    return icu::Transliterator::createInstance("Any-Latin; Latin-ASCII; Any-Lower", UTRANS_FORWARD,
                                               status);
  }));
  std::vector<std::string> romanized;
  for (const std::string& unit : units) {
    icu::UnicodeString text = icu::UnicodeString::fromUTF8(unit);
    to_latin->transliterate(text);
    text.toUTF8String(romanized.emplace_back());
  }
  return romanized;
}

}  // namespace ossicle
