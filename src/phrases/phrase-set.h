#pragma once

#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "search/search.h"

namespace ossicle {

/// Phrases that a PhraseCompiler has prepared. Each kind of search adds what it needs to favour
/// them, and this part writes them as they were typed. It is constant, so threads may share it.
class PhraseSet {
 public:
  /// Marks that end a word, in the output of a network that punctuates.
  static constexpr std::string_view kSentenceMarks = ".,;:!?\"";

  PhraseSet(const PhraseSet&) = delete;
  PhraseSet& operator=(const PhraseSet&) = delete;
  virtual ~PhraseSet() = default;

  /// Replaces each run of words that says a phrase or its possessive, the earliest and then the
  /// longest first. Where the number of words changes, the new ones share the time equally, and
  /// have the least confidence.
  Hypothesis Respell(Hypothesis hypothesis) const;

  /// Roughly how much of the heap it holds.
  virtual size_t MemoryBytes() const;

 protected:
  /// How the search writes its words.
  struct Output {
    bool is_prose = false;  ///< so they match in any case, and with kSentenceMarks around them
    bool is_unsegmented = false;  ///< so one in a script without spaces may be a whole sentence
  };

  /// What the allocator and a hash table add to an item, for MemoryBytes.
  static constexpr size_t kNodeBytes = 48;

  PhraseSet() = default;
  explicit PhraseSet(Output output) : output_(output) {}

  /// `spoken` are the words as the search finds them. Their first spelling holds.
  void AddSpelling(std::span<const std::string> spoken, const std::string& written);

 private:
  struct Match {
    std::string spelling;  ///< empty if there is none
    size_t length = 1;
  };

  void Insert(std::span<const std::string> spoken, const std::string& written);
  std::string RespellWithin(const std::string& word) const;
  Match LongestMatch(std::span<const WordHypothesis> words) const;
  void AppendToKey(std::string_view word, std::string& key) const;

  Output output_;
  // By the spoken words. Those that only begin a phrase have an empty spelling.
  std::unordered_map<std::string, std::string> spellings_;
};

/// Lower case by the rules of `language`, and quickly for ASCII.
std::string LowerCase(std::string_view text, const std::string& language = "und");

}  // namespace ossicle
