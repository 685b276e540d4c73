#pragma once
#include <string_view>
#include "lm/ngram-model.h"
namespace ossicle {
class UnknownWordModel {
 public:
  explicit UnknownWordModel(const NgramModel& model);
  double WordLogProb() const { return word_log_prob_; }
  double SpellingLogProb(std::string_view letters) const;
 private:
  double word_log_prob_;
};
}  // namespace ossicle
