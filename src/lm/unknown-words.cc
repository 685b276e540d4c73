#include "lm/unknown-words.h"
#include <cstdlib>
#include <algorithm>
namespace ossicle {
UnknownWordModel::UnknownWordModel(const NgramModel& model) {
  double rarest = 0;
  for (int word = 2; word < model.num_words(); ++word) {
    const double p = model.LogProb({}, word);
    if (p > -99) rarest = std::min(rarest, p);
  }
  word_log_prob_ = (getenv("UABS") ? 0 : rarest * 2.302585) - (getenv("UB") ? atof(getenv("UB")) : 0);
}
double UnknownWordModel::SpellingLogProb(std::string_view letters) const {
  return -(getenv("UC") ? atof(getenv("UC")) : 1) * letters.size();
}
}  // namespace ossicle
