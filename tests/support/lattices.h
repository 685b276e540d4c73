#pragma once

// Brute force over lattices.

#include <gtest/gtest.h>

#include <map>
#include <vector>

#include "lattice/lattice.h"

namespace ossicle {

struct Sentence {
  std::vector<int> words;
  std::vector<int> tokens;
  Costs costs;
};

/// Every path, one by one.
inline std::vector<Sentence> AllSentences(const Lattice& lattice) {
  if (lattice.empty()) return {};
  std::vector<std::vector<Sentence>> arrived(lattice.num_states());
  arrived[0].emplace_back();
  for (const LatticeArc& arc : lattice.arcs()) {
    for (Sentence sentence : arrived[arc.from]) {
      if (arc.word != 0) sentence.words.push_back(arc.word);
      for (const int token : lattice.Tokens(arc)) sentence.tokens.push_back(token);
      sentence.costs = sentence.costs + arc.costs();
      arrived[arc.to].push_back(sentence);
    }
  }
  return arrived.back();
}

/// The best path of each word sequence, for those within `beam` of the best of all.
inline std::map<std::vector<int>, Sentence> BestByWords(const std::vector<Sentence>& sentences,
                                                        const LatticeScales& scales, double beam) {
  std::map<std::vector<int>, Sentence> best;
  double least = 1e30;
  for (const Sentence& sentence : sentences) {
    Sentence& kept = best.try_emplace(sentence.words, sentence).first->second;
    if (scales(sentence.costs) < scales(kept.costs)) kept = sentence;
    least = std::min(least, scales(sentence.costs));
  }
  std::erase_if(best, [&](const auto& entry) { return scales(entry.second.costs) > least + beam; });
  return best;
}

inline void ExpectSame(const Sentence& found, const Sentence& expected) {
  EXPECT_EQ(found.words, expected.words);
  EXPECT_EQ(found.tokens, expected.tokens);
  EXPECT_NEAR(found.costs.graph, expected.costs.graph, 2e-3);
  EXPECT_NEAR(found.costs.acoustic, expected.costs.acoustic, 2e-3);
}

/// Within the beam, the two lists have the same word sequences, with the same best paths.
inline void ExpectSameBest(const std::vector<Sentence>& found,
                           const std::vector<Sentence>& expected, const LatticeScales& scales = {},
                           double beam = 1e9) {
  const auto found_best = BestByWords(found, scales, beam);
  const auto expected_best = BestByWords(expected, scales, beam);
  ASSERT_EQ(found_best.size(), expected_best.size());
  for (auto one = found_best.begin(); const auto& other : expected_best) {
    ExpectSame((one++)->second, other.second);
  }
}

}  // namespace ossicle
