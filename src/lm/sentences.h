#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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

using Sentence = std::vector<std::string>;

/// The words of a line, without any <s> and </s> at its ends. Nothing if it is blank.
std::optional<Sentence> ParseSentence(std::string_view line);

/// All the sentences of a text. Throws an Error if there is none.
std::vector<Sentence> ReadSentences(const std::string& name, const SentenceOptions& options);

}  // namespace ossicle
