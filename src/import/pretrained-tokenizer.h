#pragma once

#include <map>
#include <string>
#include <vector>

#include "import/pretrained-folder.h"

namespace ossicle {

/// A tokenizer of transformers, as far as it turns a CTC head's columns into text.
class PretrainedTokenizer {
 public:
  static constexpr int kMostTokens = 1 << 18;

  /// `default_class` is the tokenizer_class where the folder's tokenizer names none.
  PretrainedTokenizer(PretrainedFolder& folder, const std::string& default_class);

  /// Whether the vocabulary is of the language that the model was saved with.
  bool has_saved_language() const { return language_ == settings_.Text("target_lang", ""); }

  /// The column of the padding token, which transformers drops as the blank, or -1.
  int FindBlank(int outputs) const;

  /// Our names for the columns of the head but the blank. Throws an Error if they do not fit it.
  std::vector<std::string> Units(int outputs, int blank) const;

 private:
  void ReadLetters(PretrainedFolder& folder);
  void ReadPieces(PretrainedFolder& folder);
  void ReadAddedTokens(PretrainedFolder& folder);
  void AddTokens(const JsonObject& ids);
  std::string SpecialToken(const std::string& key, const std::string& otherwise) const;
  void RequireFit(int outputs) const;

  JsonObject settings_;
  JsonObject special_tokens_;
  std::string language_;  ///< empty if there is no choice of languages
  std::map<int, std::string> tokens_;
  int vocabulary_end_ = 0;  ///< above the ids of all tokens but added ones and tags
  std::string delimiter_;
  bool lower_case_ = false;
};

}  // namespace ossicle
