#pragma once

#include <functional>
#include <memory>
#include <semaphore>
#include <span>

#include "recognizer/recognizer.h"
#include "server/quota.h"

namespace ossicle {

/// Compiles the phrases that clients bring, on any thread. A list takes hundreds of times its own
/// size, so it counts towards the server's memory, and only a few are compiled at once.
class RequestPhrases {
 public:
  /// The recognizer and the quota must outlive it, and all that it returns.
  RequestPhrases(const Recognizer& recognizer, Quota& memory, int most_at_once)
      : recognizer_(recognizer), memory_(memory), turns_(most_at_once) {}

  /// Leaves out those of `hints` that the model cannot spell. Throws a Refusal for such a one of
  /// `required`, or if there is no room. `check` may throw to end the wait for a turn.
  std::shared_ptr<const PhraseSet> Compile(
      std::span<const Phrase> required, std::span<const Phrase> hints = {},
      const std::function<void()>& check = [] {});

 private:
  std::shared_ptr<const PhraseSet> Charge(std::shared_ptr<const PhraseSet> phrases) const;

  const Recognizer& recognizer_;
  Quota& memory_;
  std::counting_semaphore<> turns_;
};

}  // namespace ossicle
