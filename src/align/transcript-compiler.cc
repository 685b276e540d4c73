#include "align/transcript-compiler.h"

#include <array>
#include <cmath>
#include <vector>

#include "base/log.h"
#include "base/text.h"

namespace ossicle {
namespace {

using Alternative = AlignmentGraph::Alternative;
using Slot = AlignmentGraph::Slot;

}  // namespace

AlignmentGraph TranscriptCompiler::Compile(std::span<const std::string> words) {
  AlignmentGraph graph;
  const std::array space = {tokenizer_.space()};
  const auto allow_space = [&] {
    if (tokenizer_.space() == Tokenizer::kNoSpace) return;
    graph.Append(std::array{Alternative{space}}, kBetweenWords, Slot::kOptional);
  };
  allow_space();
  for (int i = 0; i < std::ssize(words); ++i) {
    if (IsReservedWord(words[i])) continue;
    AppendWord(Compose(words[i]), i, &graph);
    allow_space();
  }
  return graph;
}

void TranscriptCompiler::AppendWord(const std::string& word, int tag, AlignmentGraph* graph) {
  ++oov_stats_.num_words;
  const std::span<const Pronunciation> known = tokenizer_.Pronunciations(word);
  if (known.empty()) {
    if (const std::vector<int> units = Spell(word); !units.empty()) {
      spelled_.Add(word);
      graph->Append(std::array{Alternative{units}}, tag);
      return;
    }
    oov_stats_.unknown.Add(word);
  }
  if (known.empty() || word == tokenizer_.oov_word() || IsUnknownWord(word)) {
    const std::vector<int> units = WildcardUnits(word);
    graph->Append(std::array{Alternative{units}}, tag, Slot::kWildcard);
    return;
  }
  std::vector<Alternative> alternatives;
  for (const Pronunciation& entry : known) {
    alternatives.push_back({entry.units, static_cast<float>(std::log(entry.probability))});
  }
  graph->Append(alternatives, tag);
}

std::vector<int> TranscriptCompiler::Spell(const std::string& word) const {
  std::vector<int> units = tokenizer_.EncodeWord(respeller_.Word(word));
  if (!units.empty()) return units;
  for (const std::string& part : respeller_.Words(word)) {
    const std::vector<int> more = tokenizer_.EncodeWord(part);
    if (more.empty()) return {};
    if (!units.empty() && tokenizer_.space() != Tokenizer::kNoSpace)
      units.push_back(tokenizer_.space());
    units.insert(units.end(), more.begin(), more.end());
  }
  return units;
}

// The lexicon of a published model has no entry for unknown words, but the model has a unit.
std::vector<int> TranscriptCompiler::WildcardUnits(const std::string& word) const {
  for (const char* name : {"<unk>", "[UNK]"}) {
    const std::optional<int> unit = tokenizer_.FindUnit(name);
    if (unit && tokenizer_.oov_word().empty()) return {*unit};
  }
  return tokenizer_.Encode({&word, 1});
}

void TranscriptCompiler::ReportUnknownWords(const std::string& text_name) const {
  if (spelled_.total() > 0) {
    Log("{}: {} words are not in the lexicon and were spelled out, such as {}.", text_name,
        spelled_.total(), spelled_.Examples());
  }
  const auto& [num_words, unknown] = oov_stats_;
  if (unknown.total() == 0) return;
  const std::string finding =
      fmt::format("{}: {} of {} words are not in the lexicon, such as {}", text_name,
                  unknown.total(), num_words, unknown.Examples());
  if (ExceedsMaxOovRate(unknown.total(), num_words)) {
    throw Error(
        "{}. That is over half. Check that both have the same letter case, punctuation and script.",
        finding);
  }
  Warn("{}. Each takes the speech between its neighbours, unchecked.", finding);
}

}  // namespace ossicle
