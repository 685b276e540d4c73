#include "align/word-times.h"

#include <algorithm>
#include <cmath>

#include "align/transcript-compiler.h"

namespace ossicle {
namespace {

WordHypothesis AtFrames(const std::string& text, const Alignment& alignment, int begin, int end) {
  return {.text = text,
          .begin = static_cast<double>(begin),
          .end = static_cast<double>(end),
          .confidence = std::exp(alignment.Fit(begin, end))};
}

}  // namespace

Hypothesis WordTimes(const Alignment& alignment, std::span<const std::string> words) {
  Hypothesis timed{.words = {}, .has_times = true};
  for (auto first = alignment.units.begin(); first != alignment.units.end();) {
    const int word = first->tag;
    const auto end = std::find_if(first, alignment.units.end(),
                                  [&](const Alignment::Unit& unit) { return unit.tag != word; });
    if (word != TranscriptCompiler::kBetweenWords) {
      timed.words.push_back(AtFrames(words[word], alignment, first->begin, end[-1].end));
    }
    first = end;
  }
  return timed;
}

Hypothesis UnitTimes(const Alignment& alignment, const Tokenizer& tokenizer) {
  Hypothesis timed{.words = {}, .has_times = true};
  for (const auto& [unit, word, begin, end] : alignment.units) {
    if (word == TranscriptCompiler::kBetweenWords) continue;
    timed.words.push_back(AtFrames(tokenizer.UnitName(unit), alignment, begin, end));
  }
  return timed;
}

}  // namespace ossicle
