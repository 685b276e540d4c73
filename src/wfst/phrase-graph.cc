#include "wfst/phrase-graph.h"

#include <algorithm>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>

namespace ossicle {

PhraseGraph::PhraseGraph(const DecodingGraph& graph, const UnigramState& unigrams,
                         int first_free_label, std::vector<Reading> readings, float bonus_scale,
                         const PhraseTreeOptions& options)
    : graph_(graph),
      extension_(MakePhraseTree(graph.fst(), unigrams,
                                LabelWords(std::move(readings), first_free_label, bonus_scale),
                                vocabulary_, options)) {}

size_t PhraseGraph::MemoryBytes() const {
  size_t bytes = PhraseSet::MemoryBytes() + extension_.MemoryBytes();
  for (const auto& [word, entries] : vocabulary_) {
    for (const Pronunciation& entry : entries) {
      bytes +=
          2 * kNodeBytes + sizeof(entry) + entry.word.size() + entry.units.size() * sizeof(int);
    }
  }
  return bytes;
}

std::vector<LabelledPhrase> PhraseGraph::LabelWords(std::vector<Reading> readings,
                                                    int first_free_label, float bonus_scale) {
  std::unordered_map<std::string, int> new_labels;
  const auto label_of = [&](const std::string& word) {
    const std::optional<int> known = graph_.words()->Find(word);
    if (known && !IsReservedWord(word)) return *known;
    const int next = first_free_label + static_cast<int>(new_labels.size());
    return new_labels.try_emplace(word, next).first->second;
  };

  std::vector<LabelledPhrase> phrases;
  phrases.reserve(readings.size());
  new_labels.reserve(readings.size());
  vocabulary_.reserve(readings.size());
  std::vector<std::string> spoken;
  for (Reading& reading : readings) {
    phrases.push_back({{}, reading.strength * bonus_scale});
    spoken.clear();
    for (SpokenWord& word : reading.words) {
      spoken.push_back(word.front().word);
      phrases.back().words.push_back(label_of(spoken.back()));
      std::vector<Pronunciation>& all = vocabulary_[phrases.back().words.back()];
      if (all.empty()) all.swap(word);
      for (Pronunciation& entry : word) {
        if (std::ranges::find(all, entry.units, &Pronunciation::units) != all.end()) continue;
        all.push_back(std::move(entry));
      }
    }
    AddSpelling(spoken, reading.phrase->text);
  }
  return phrases;
}

}  // namespace ossicle
