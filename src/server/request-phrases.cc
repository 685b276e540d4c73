#include "server/request-phrases.h"

#include <utility>

#include "base/semaphore-turn.h"
#include "phrases/phrase-set.h"
#include "server/http.h"

namespace ossicle {

std::shared_ptr<const PhraseSet> RequestPhrases::Compile(std::span<const Phrase> required,
                                                         std::span<const Phrase> hints) {
  if (required.empty() && hints.empty()) return nullptr;
  const SemaphoreTurn turn(turns_);
  std::vector<Phrase> phrases(required.begin(), required.end());
  AppendUsable(hints, phrases);
  if (phrases.empty()) return nullptr;
  std::shared_ptr<const PhraseSet> compiled;
  try {
    compiled = recognizer_.CompilePhrases(phrases);
  } catch (const Error& error) {
    throw Refusal({400, "invalid_value", "keywords"}, "{}", error.what());
  }
  return Charge(std::move(compiled));
}

// It halves the list to find the bad ones, since every attempt also compiles the server's own.
void RequestPhrases::AppendUsable(std::span<const Phrase> phrases,
                                  std::vector<Phrase>& usable) const {
  try {
    recognizer_.CompilePhrases(phrases);
    usable.insert(usable.end(), phrases.begin(), phrases.end());
  } catch (const Error&) {
    if (phrases.size() <= 1) return;
    AppendUsable(phrases.first(phrases.size() / 2), usable);
    AppendUsable(phrases.subspan(phrases.size() / 2), usable);
  }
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
                  "the phrases need over {:g} MB of memory. Send fewer.",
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
