#include "lm/ngram-automaton.h"

#include <limits>

namespace ossicle {

NgramAutomaton::NgramAutomaton(const NgramModel& model)
    : model_(model), shorter_(model.num_ngrams(), NgramModel::kEmpty) {
  for (int ngram = 1; ngram < model.num_ngrams(); ++ngram) shorter_[ngram] = model.Shorter(ngram);
}

NgramAutomaton::Step NgramAutomaton::Next(int history, int word) const {
  for (float log_backoff = 0;; history = shorter_[history]) {
    if (const int ngram = model_.Find(history, word); ngram != NgramModel::kAbsent) {
      return {model_.Length(ngram) < model_.order() ? ngram : shorter_[ngram],
              log_backoff + model_[ngram].log_prob};
    }
    if (history == NgramModel::kEmpty) return {history, -std::numeric_limits<float>::infinity()};
    log_backoff += model_[history].log_backoff;
  }
}

}  // namespace ossicle
