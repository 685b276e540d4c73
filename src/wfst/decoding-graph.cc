#include "wfst/decoding-graph.h"

#include <utility>
#include <vector>

#include "io/mapped-file.h"

namespace ossicle {

DecodingGraph::DecodingGraph(FlatGraph fst, SymbolTable words, std::optional<Lang> lang)
    : fst_(std::move(fst)), words_(std::move(words)) {
  if (!lang) return;
  lang_ = std::make_unique<const Lang>(std::move(*lang));
  aligner_ = std::make_unique<const WordAligner>(*lang_);
}

DecodingGraph DecodingGraph::Read(const std::string& directory, const std::string& lang_directory) {
  FlatGraph fst = FlatGraph::Read(directory + "/TLG.fst");
  SymbolTable words = ReadWords(directory + "/words.txt");
  if (lang_directory.empty()) return {std::move(fst), std::move(words)};

  Lang lang = Lang::Read(lang_directory);
  for (const Pronunciation& entry : lang.lexicon().pronunciations) {
    if (words.Find(entry.word) == lang.WordId(entry)) continue;
    throw Error("{} was not built from {}: they number the word \"{}\" differently.", directory,
                lang_directory, entry.word);
  }
  return {std::move(fst), std::move(words), std::move(lang)};
}

std::string DecodingGraph::WordText(int word) const {
  return words_ ? words_->Symbol(word) : std::to_string(word);
}

void DecodingGraph::RequireIntact() const { RequireMappingIntact(fst_.states().data()); }

Hypothesis DecodingGraph::ToHypothesis(std::span<const int> words) const {
  std::vector<std::string> texts;
  texts.reserve(words.size());
  for (const int word : words) texts.push_back(WordText(word));
  return Hypothesis::FromTexts(std::move(texts));
}

}  // namespace ossicle
