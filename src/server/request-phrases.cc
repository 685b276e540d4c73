#include "server/request-phrases.h"

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include "base/semaphore-turn.h"
#include "phrases/phrase-set.h"
#include "server/http.h"

namespace ossicle {

std::shared_ptr<const PhraseSet> RequestPhrases::Compile(std::span<const Phrase> required,
                                                         std::span<const Phrase> hints,
                                                         const std::function<void()>& check) {
  if (required.empty() && hints.empty()) return nullptr;
  const SemaphoreTurn turn(turns_, check);
  std::vector<Phrase> phrases(required.begin(), required.end());
  std::ranges::copy_if(hints, std::back_inserter(phrases),
                       [&](const Phrase& hint) { return recognizer_.CanBoost(hint); });
  if (phrases.empty()) return nullptr;
  std::shared_ptr<const PhraseSet> compiled;
  try {
    compiled = recognizer_.CompilePhrases(phrases);
  } catch (const Error& error) {
    throw Refusal({400, "invalid_value", "keywords"}, "{}", error.what());
  }
  return Charge(std::move(compiled));
}

std::shared_ptr<const PhraseSet> RequestPhrases::Charge(
    std::shared_ptr<const PhraseSet> phrases) const {
  struct Charged {
    Quota::Share share;
    std::shared_ptr<const PhraseSet> phrases;

    explicit Charged(Quota& memory) : share(memory) {}
  };
  const auto bytes = static_cast<int64_t>(phrases->MemoryBytes());
  if (bytes > memory_.most_for_one()) {
    throw Refusal({413, "too_many_phrases", "keywords"},
                  "the phrases, with any of the server's own, need over {:g} MB of memory. Send "
                  "fewer, or raise its --max-memory-mb.",
                  static_cast<double>(memory_.most_for_one()) / 1e6);
  }
  const auto charged = std::make_shared<Charged>(memory_);
  if (!charged->share.TryGrowFairly(bytes)) {
    throw Refusal({503, "out_of_memory"},
                  "other clients fill the server's memory. Try again soon.");
  }
  charged->phrases = std::move(phrases);
  return {charged, charged->phrases.get()};
}

}  // namespace ossicle
