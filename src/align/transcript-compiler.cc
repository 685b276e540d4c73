#include "align/transcript-compiler.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/log.h"
#include "base/text.h"
#include "lang/units.h"

namespace ossicle {
namespace {

using Choice = AlignmentGraph::Choice;
using Slot = AlignmentGraph::Slot;

bool SpellsItsWords(const Lexicon& lexicon) {
  const auto is_spelled = [&](const Pronunciation& entry) {
    std::string letters;
    for (const int unit : entry.units) letters += lexicon.units[unit - 1];
    return letters == entry.word;
  };
  return 2 * std::ranges::count_if(lexicon.pronunciations, is_spelled) >
         std::ssize(lexicon.pronunciations);
}

}  // namespace

TranscriptCompiler::TranscriptCompiler(const Lang& lang, const std::string& oov)
    : lang_(lang), oov_(Compose(oov)), labeller_(lang, oov) {
  if (SpellsItsWords(lang.lexicon())) letters_ = NumberUnits(lang.lexicon().units);
}

AlignmentGraph TranscriptCompiler::Compile(std::span<const std::string> words) {
  AlignmentGraph graph;
  const std::array space = {lang_.space_unit()};
  const auto allow_space = [&] {
    if (space[0] != 0) graph.Append(std::array{Choice{space}}, kBetweenWords, Slot::kOptional);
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
  ++num_words_;
  const std::span<const Pronunciation> known = lang_.lexicon().Find(word);
  if (known.empty()) {
    if (const std::vector<int> letters = SpellOut(word); !letters.empty()) {
      spelled_.Add(word);
      graph->Append(std::array{Choice{letters}}, tag);
      return;
    }
    unknown_.Add(word);
  }
  if (known.empty() || word == oov_ || IsUnknownWord(word)) {
    const std::vector<int> units = labeller_.Labels({&word, 1});
    graph->Append(std::array{Choice{units}}, tag, Slot::kWildcard);
    return;
  }
  std::vector<Choice> choices;
  for (const Pronunciation& entry : known) {
    choices.push_back({entry.units, static_cast<float>(std::log(entry.probability))});
  }
  graph->Append(choices, tag);
}

std::vector<int> TranscriptCompiler::SpellOut(const std::string& word) const {
  std::vector<int> units;
  for (const std::string& letter : SplitCharacters(word)) {
    const std::optional<int> unit = letters_.Find(letter);
    if (!unit) return {};
    units.push_back(*unit);
  }
  return units;
}

void TranscriptCompiler::ReportUnknownWords(const std::string& text_name) const {
  if (spelled_.total() > 0) {
    Log("{}: {} words are not in the lexicon and were spelled out, such as {}.", text_name,
        spelled_.total(), spelled_.Examples());
  }
  if (unknown_.total() == 0) return;
  const std::string finding =
      fmt::format("{}: {} of {} words are not in the lexicon, such as {}", text_name,
                  unknown_.total(), num_words_, unknown_.Examples());
  if (MostlyUnknown(unknown_.total(), num_words_)) {
    throw Error(
        "{}. That is over half. Check that both have the same letter case, punctuation and script.",
        finding);
  }
  Warn("{}. Each takes the speech between its neighbours, unchecked.", finding);
}

}  // namespace ossicle
