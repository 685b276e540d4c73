#pragma once

#include <string>

#include "base/options.h"
#include "lm/ngram-model.h"

namespace ossicle {

/// The log-probability that an ARPA file gives a word which is never predicted.
inline constexpr float kArpaLogZero = -99;

struct ArpaOptions {
  std::string bos_symbol{kSentenceStart};
  std::string eos_symbol{kSentenceEnd};
  int max_warnings = 30;

  void Register(Options& options);
};

/// Reads an ARPA file, plain or gzipped, after any prose. Words are put in Unicode's composed form.
/// N-grams that no sentence can use are left out, and a context that the file omits is supplied
/// with the probability that backing off gives it.
NgramModel ReadArpa(const std::string& name, const ArpaOptions& options = {});

/// Writes the n-grams sorted by their words' numbers.
void WriteArpa(const NgramModel& model, const std::string& name);

}  // namespace ossicle
