#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/normalizer.h"
#include "lang/tokenizer.h"

namespace ossicle {

/// Writes text as a network of letters or pieces does: in the letter case of its units, if they
/// have only one, and without the punctuation and the accents that they lack.
class Respeller {
 public:
  /// `tokenizer` must outlive this object. `language` has the rules of letter case.
  explicit Respeller(const Tokenizer& tokenizer, const std::string& language = "und");

  /// The settings with which normalize-text does the same, but for accents and marks within words.
  const NormalizerOptions& config() const { return config_; }

  /// A word that the units cannot write in any case, such as a number, is only normalised.
  std::vector<std::string> Words(std::string_view line) const;

  /// One word for another, as a vocabulary needs. It is the same word if the units can write it,
  /// and also if they could not write it, or only as several.
  std::string Word(const std::string& word) const;

 private:
  bool IsWritable(const std::string& word) const;
  std::vector<std::string> Simplify(const std::string& word) const;

  const Tokenizer& tokenizer_;
  NormalizerOptions config_;
  Normalizer normalizer_;
};

}  // namespace ossicle
