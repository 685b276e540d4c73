#include "lang/text-config.h"

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "base/unicode.h"
#include "io/input.h"

namespace ossicle {
namespace {

using Case = NormalizerOptions::Case;

/// Ordinary prose has a capital in about thirty letters, so far fewer are slips.
Case CaseOf(const LetterCensus& census) {
  constexpr int64_t kLettersToASlip = 200;
  if (kLettersToASlip * census.upper_case() < census.lower_case()) return Case::kLower;
  if (kLettersToASlip * census.lower_case() < census.upper_case()) return Case::kUpper;
  return Case::kAsWritten;
}

bool ArePunctuated(std::span<const std::string> transcripts) {
  const Normalizer stripper({.strip_punctuation = true});
  // Transcripts without punctuation still have hyphens and apostrophes.
  const auto letters = [](const std::vector<std::string>& words) {
    std::string text = Join(words, "");
    std::erase_if(text, [](char c) { return c == '-' || c == '\''; });
    return text;
  };
  const auto is_punctuated = [&](const std::string& transcript) {
    return letters(stripper.Words(transcript)) != letters(SplitWords(transcript));
  };
  return 5 * std::ranges::count_if(transcripts, is_punctuated) > std::ssize(transcripts);
}

}  // namespace

NormalizerOptions FindTextConfig(const std::string& data_directory,
                                 std::span<const std::string> transcripts) {
  NormalizerOptions config;
  if (const std::string path = data_directory + "/text.conf"; std::filesystem::exists(path)) {
    Options options;
    config.Register(options);
    Input input(path);
    options.ReadConfig(input.stream(), input.name());
  }
  LetterCensus census;
  for (const std::string& transcript : transcripts) census.Add(transcript);
  if (config.fold_case == Case::kAsWritten) config.fold_case = CaseOf(census);
  if (config.language == NormalizerOptions::kAutoLanguage)
    config.language = census.CasingLanguage();
  config.strip_punctuation = config.strip_punctuation || !ArePunctuated(transcripts);
  return config;
}

}  // namespace ossicle
