#include "base/normalizer.h"

#include <unicode/bytestream.h>
#include <unicode/casemap.h>
#include <unicode/locid.h>

#include "base/icu.h"
#include "base/punctuation.h"
#include "base/text.h"
#include "base/unicode.h"

namespace ossicle {
namespace {

/// ICU's name for the language of a tag such as "tr", "tur" or "az-Latn".
std::string LocaleOf(const std::string& tag) {
  if (tag == NormalizerOptions::kAutoLanguage || tag == "und") return "";
  const icu::Locale locale(tag.c_str());
  const size_t length = std::string_view(locale.getLanguage()).size();
  if (length != 2 && length != 3) {
    throw Error("--language takes auto or a language's code, such as tr or en-GB, not \"{}\".",
                Excerpt(tag));
  }
  return locale.getLanguage();
}

using CaseMapping = void (*)(const char*, uint32_t, icu::StringPiece, icu::ByteSink&, icu::Edits*,
                             UErrorCode&);

std::string MapCase(CaseMapping mapping, const std::string& locale, std::string_view text) {
  std::string mapped;
  icu::StringByteSink sink(&mapped);
  CallIcu([&](UErrorCode& status) { mapping(locale.c_str(), 0, text, sink, nullptr, status); });
  return mapped;
}

/// Outside Turkish, Unicode lowers İ to an i with a second dot, which nobody types.
std::string WithoutDottedCapitals(std::string_view text) {
  std::string plain;
  ForEachCodePoint(text,
                   [&](UChar32 c, std::string_view bytes) { plain += c == U'İ' ? "i" : bytes; });
  return plain;
}

}  // namespace

void NormalizerOptions::Register(Options& options) {
  options.AddChoice("fold-case", &fold_case,
                    {{"no", Case::kAsWritten}, {"lower", Case::kLower}, {"upper", Case::kUpper}},
                    "The letter case to put words in.");
  options.Add("strip-punctuation", &strip_punctuation,
              "Remove the marks that are neither spoken nor part of a word.");
  options.Add("language", &language,
              "Whose rules of letter case apply, such as tr; auto tells it from the letters.");
}

std::string NormalizerOptions::ToConfig() const {
  NormalizerOptions copy = *this;
  Options options;
  copy.Register(options);
  return options.ToConfig();
}

Normalizer::Normalizer(const NormalizerOptions& options)
    : options_(options), locale_(LocaleOf(options.language)) {}

std::vector<std::string> Normalizer::Words(std::string_view line) const {
  const bool folds = options_.fold_case != NormalizerOptions::Case::kAsWritten;
  if (!folds && !options_.strip_punctuation) return SplitWords(line);
  std::string text = Join(SplitWords(line), " ");
  if (options_.strip_punctuation) text = StripPunctuation(text);
  if (!folds) return SplitWords(text);

  std::string folded;
  std::string_view rest = text;
  for (size_t i = 0; (i = rest.find_first_of("<[", i)) != std::string_view::npos;) {
    const size_t tag = TagLength(rest.substr(i));
    if (tag == 0) {
      ++i;
      continue;
    }
    folded += FoldCase(rest.substr(0, i));
    folded += rest.substr(i, tag);
    rest.remove_prefix(i + tag);
    i = 0;
  }
  return SplitWords(folded + FoldCase(rest));
}

std::string Normalizer::FoldCase(std::string_view text) const {
  std::string lower = MapCase(icu::CaseMap::utf8ToLower, locale_, WithoutDottedCapitals(text));
  if (options_.fold_case == NormalizerOptions::Case::kLower) return lower;
  // By way of lower case, so that ẞ and ß both become SS.
  return MapCase(icu::CaseMap::utf8ToUpper, locale_, lower);
}

}  // namespace ossicle
