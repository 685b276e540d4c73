#include "lm/respell.h"

#include <utility>
#include <vector>

#include "base/log.h"
#include "base/text.h"
#include "base/unicode.h"

namespace ossicle {

std::string CasingLanguage(const NgramModel& model) {
  LetterCensus census;
  for (int word = 0; word < model.num_words(); ++word) census.Add(model.Spelling(word));
  return census.CasingLanguage();
}

void RespellWords(NgramModel& model, const std::string& name,
                  const std::function<std::string(const std::string&)>& respell) {
  std::vector<std::pair<int, std::string>> changes;
  for (int word = NgramModel::kEnd + 1; word < model.num_words(); ++word) {
    std::string spelling = respell(model.Spelling(word));
    if (spelling != model.Spelling(word)) changes.emplace_back(word, std::move(spelling));
  }
  struct Count {
    int64_t words = 0;
    std::string example;
  };
  Count respelled;
  Count repeated;
  for (const auto& [word, spelling] : changes) {
    const int rival = model.FindWord(spelling);
    Count& count = rival == NgramModel::kAbsent ? respelled : repeated;
    if (count.words++ == 0) {
      count.example =
          fmt::format("\"{}\" as \"{}\"", Excerpt(model.Spelling(word)), Excerpt(spelling));
    }
    if (rival == NgramModel::kAbsent || model.LogProb({}, word) > model.LogProb({}, rival)) {
      model.Rename(word, spelling);
    }
  }
  if (respelled.words > 0) {
    Log("{} words of {} are written as the units have them, such as {}.", respelled.words, name,
        respelled.example);
  }
  if (repeated.words > 0) {
    Warn(
        "the units write {} words of {} like another of its words, such as {}. Only the likeliest "
        "of each kind is used, so a model of normalised text would do better.",
        repeated.words, name, repeated.example);
  }
}

}  // namespace ossicle
