#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace ossicle {

/// Finds the lines of a language model's text that give away a test or development sentence.
///
/// A passage is such a sentence or, if it is long, any long run of its words. A line gives it away
/// by containing it, unless any text would: it is very short, or the training transcripts have it,
/// or it is no long run and many different lines have it.
class HeldOutFilter {
 public:
  using Sentence = std::span<const std::string>;

  /// The tokens of all sentences are words, or all are characters, of which it takes more.
  explicit HeldOutFilter(bool tokens_are_characters);

  /// First, each held-out sentence.
  void AddHeldOut(Sentence sentence);

  /// Then each training transcript.
  void AddTraining(Sentence sentence);

  /// Then each line. Returns the numbers of the passages in it; a line with none is safe.
  std::vector<int> FindInLine(Sentence line);

  /// And the passages that run into the line from those before it, as in text that was wrapped.
  std::vector<int> FindAcrossLineBreak(Sentence line);

  /// Last, whether a line with these passages must be left out.
  bool Leaks(std::span<const int> passages) const;

  /// The number of held-out sentences that some line gives away.
  int64_t NumLeaked() const;

 private:
  struct Passage {
    std::vector<int> sentences;
    bool is_long = false;
    bool in_training = false;
    std::set<size_t> lines;  // Hashes of the first few different lines that have it.
  };

  /// The passages that begin before the token `edge` and go past it, or with none, all.
  std::vector<int> Find(Sentence line, std::optional<size_t> edge = std::nullopt) const;
  void CountLine(Sentence line, std::span<const int> passages);
  static bool IsCommon(const Passage& passage);

  size_t shortest_;
  size_t long_run_;
  int num_sentences_ = 0;
  std::vector<Passage> passages_;
  std::vector<std::string> recent_;  // The last tokens before the next line.
  std::unordered_map<std::string, int> numbers_;
  std::unordered_set<std::string> openings_;  // Each passage's first `shortest_` tokens.
};

}  // namespace ossicle
