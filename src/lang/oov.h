#pragma once

// Out-of-vocabulary (OOV) words: counting them, and telling when there are too many.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace ossicle {

/// Counts words that were not found, to report them with examples.
class MissingWords {
 public:
  void Add(std::string_view word);

  int64_t total() const { return total_; }
  int64_t distinct() const { return static_cast<int64_t>(counts_.size()); }

  /// The few commonest, in quotes.
  std::string Examples() const;

 private:
  std::map<std::string, int64_t> counts_;
  int64_t total_ = 0;
};

/// Whether so few words match that two vocabularies must differ in letter case, script or the like.
constexpr bool IsNegligibleShare(int64_t matched, int64_t possible) {
  return 10 * matched <= possible;
}

/// The share of unknown words past which a text and a lexicon are taken not to belong together.
inline constexpr double kMaxOovRate = 0.5;

constexpr bool ExceedsMaxOovRate(int64_t unknown, int64_t total) {
  return static_cast<double>(unknown) > kMaxOovRate * static_cast<double>(total);
}

/// How many of a text's words are outside a lexicon.
struct OovStats {
  int64_t num_words = 0;
  MissingWords unknown;

  /// Warns that the unknown words were labelled as `oov_word`. Throws an Error if they are over
  /// `max_oov_rate` of all.
  void Report(const std::string& text_name, const std::string& oov_word,
              double max_oov_rate = kMaxOovRate) const;
};

/// Whether this is a usual name for the unknown word.
constexpr bool IsUnknownWord(std::string_view word) { return word == "<UNK>" || word == "<unk>"; }

}  // namespace ossicle
