#pragma once

#include <limits>
#include <string>
#include <string_view>
#include <vector>

namespace ossicle {

/// An Aho-Corasick automaton, which adds up a bonus for every occurrence of a phrase in a text.
///
/// A beam would lose a phrase long before its end, so the bonus is advanced symbol by symbol. If
/// the match then fails, the advance is taken back.
class PhraseAutomaton {
 public:
  using Symbols = std::u32string;

  /// Between words, and before and after a text. Several in a row count as one.
  static constexpr char32_t kBoundary = 0;

  struct Entry {
    Symbols symbols;  ///< with a boundary at each end, if it must not match within a word
    float bonus;      ///< not negative
    float max_advance = std::numeric_limits<float>::infinity();
  };

  struct Step {
    int state;
    double gain;
  };

  /// Of equal entries, the one with the highest bonus counts.
  explicit PhraseAutomaton(std::vector<Entry> entries);

  int Start() const { return Next(kRoot, kBoundary); }
  Step Read(int state, std::u32string_view symbols) const;

  /// What the end of the text gains. All gains then add up to the bonuses of whole phrases.
  double Finish(int state) const;

  /// No one symbol gains more from this state, and none from any state more than the second.
  float GainBound(int state) const { return nodes_[state].gain_bound; }
  float GainBound() const { return gain_bound_; }

  size_t MemoryBytes() const { return nodes_.capacity() * (sizeof(Node) + sizeof(char32_t)); }

 private:
  static constexpr int kRoot = 0;

  /// A prefix of some entry. Its children are consecutive, in the order of their symbols.
  struct Node {
    int first_child = 0;
    int end_child = 0;
    int failure = kRoot;  ///< its longest proper suffix that is a node
    float advance = 0;    ///< on the best match that is under way
    float completed = 0;  ///< the bonuses of the entries that end here
    float gain_bound = 0;
  };

  int Next(int state, char32_t symbol) const;

  std::vector<Node> nodes_;
  std::vector<char32_t> last_symbols_;  // For each node.
  float gain_bound_ = 0;
};

}  // namespace ossicle
