#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/options.h"

namespace ossicle {

struct SentenceOptions {
  enum class Keyed { kAuto, kYes, kNo };

  Keyed keyed = Keyed::kAuto;

  void Register(Options& options);
};

/// Calls `action(sentence)` for each line of a language model's text, less its utterance id if the
/// lines have those. Its errors are prefixed with "file:line".
void ForEachSentence(const std::string& name, const SentenceOptions& options,
                     const std::function<void(std::string_view)>& action);

}  // namespace ossicle
