#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/options.h"

namespace ossicle {

struct NormalizerOptions {
  enum class Case { kAsWritten, kLower, kUpper };

  static constexpr std::string_view kAutoLanguage = "auto";

  Case fold_case = Case::kAsWritten;
  bool strip_punctuation = false;
  std::string language{kAutoLanguage};

  void Register(Options& options);

  /// The settings as a text.conf holds them.
  std::string ToConfig() const;
};

/// Gives each word of transcripts and language-model text one spelling. Tags such as <UNK> stay as
/// they are, and normalising a second time changes nothing.
class Normalizer {
 public:
  /// The caller resolves the language "auto", with a LetterCensus of all the text. Left as it is,
  /// it has the rules that most languages share. Throws an Error if there is no such language.
  explicit Normalizer(const NormalizerOptions& options);

  std::vector<std::string> Words(std::string_view line) const;

 private:
  std::string FoldCase(std::string_view text) const;

  NormalizerOptions options_;
  std::string locale_;
};

}  // namespace ossicle
