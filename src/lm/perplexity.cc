#include "lm/perplexity.h"

#include "base/error.h"
#include "lm/arpa.h"
#include "lm/backoff-mass.h"

namespace ossicle {

int FindUnknownWord(const NgramModel& model) {
  const int word = model.FindWord("<unk>");
  return word != NgramModel::kAbsent ? word : model.FindWord("<UNK>");
}

std::vector<TokenScore> ScoreSentence(const NgramModel& model, const Sentence& sentence) {
  const int unknown = FindUnknownWord(model);
  std::vector<int> history = {NgramModel::kStart};
  std::vector<TokenScore> scores;
  for (const std::string& spelling : sentence) {
    const int word = model.FindWord(spelling);
    const double log_prob = model.LogProb(history, word);
    const bool known = word != unknown && log_prob > kArpaLogZero;
    scores.push_back({known, known ? log_prob : model.LogProb(history, unknown)});
    history.push_back(known ? word : unknown);
  }
  scores.push_back({true, model.LogProb(history, NgramModel::kEnd)});
  return scores;
}

void TextScore::Add(std::span<const TokenScore> sentence) {
  ++sentences;
  words += std::ssize(sentence) - 1;
  for (const auto& [known, log_prob] : sentence) {
    (known ? known_log_prob : unknown_log_prob) += log_prob;
    if (!known) ++unknown;
  }
}

double TextScore::Perplexity() const {
  return Probability(-known_log_prob / static_cast<double>(words - unknown + sentences));
}

double TextScore::PerplexityWithUnknown() const {
  return Probability(-(known_log_prob + unknown_log_prob) / static_cast<double>(words + sentences));
}

std::string TextScore::Describe() const {
  const double share = words > 0 ? static_cast<double>(unknown) / static_cast<double>(words) : 0;
  return fmt::format("perplexity {:.2f}, with {} of {} words ({:.2f}%) out of vocabulary",
                     Perplexity(), unknown, words, 100 * share);
}

void TextScore::RequireKnown(double max_share) const {
  if (static_cast<double>(unknown) <= max_share * static_cast<double>(words)) return;
  throw Error(
      "{} of its {} words are out of vocabulary. Write it as the language model's words are, with "
      "normalize-text, or raise --max-unknown-share.",
      unknown, words);
}

TextScore ScoreText(const NgramModel& model, std::span<const Sentence> text) {
  TextScore score;
  for (const Sentence& sentence : text) score.Add(ScoreSentence(model, sentence));
  return score;
}

}  // namespace ossicle
