#pragma once

// What every Search promises. One file of a library's tests includes this, and instantiates
// SearchContract with that library's searches.

#include <gmock/gmock.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <ostream>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "base/random.h"
#include "search/search.h"
#include "support/ctc-paths.h"
#include "support/matrices.h"

namespace ossicle {

/// A search whose units are "a", "b" and a space, and which knows the words "ab" and "ba".
struct SearchCase {
  std::string name;
  std::function<std::unique_ptr<Search>()> make;
  /// All else that the concrete search tells after Finish, with no digit lost.
  std::function<std::string(Search&)> details;
};

inline void PrintTo(const SearchCase& search, std::ostream* stream) { *stream << search.name; }

inline void PrintTo(const Hypothesis& hypothesis, std::ostream* stream) {
  for (const auto& [text, begin, end, confidence] : hypothesis.words) {
    *stream << fmt::format("({} {} {} {})", text, begin, end, confidence);
  }
}

class SearchContract : public testing::TestWithParam<SearchCase> {
 protected:
  using Outcome = std::pair<Hypothesis, std::string>;

  static constexpr int kFrames = 300;  // Enough for each search to prune its past.

  /// Doubtful units that last a frame or a few, among runs of sure blanks.
  static Matrix NoisyScores(int seed) {
    Matrix scores = RandomMatrix(kFrames, 4, seed);
    Random random(seed);
    for (int frame = 0, column = 0; frame < kFrames; ++frame) {
      if (random.Uniform() < 0.4) column = random.Uniform() < 0.4 ? 0 : random.Integer(1, 3);
      scores(frame, column) += column == 0 ? 8 : 2;
      const std::span<float> row = scores.Row(frame);
      const float best = std::ranges::max(row);
      for (float& score : row) score -= best + 0.1F;
    }
    return scores;
  }

  static Matrix Rows(const Matrix& scores, int begin, int end) {
    return {end - begin,
            scores.cols(),
            {scores.values().begin() + std::ptrdiff_t{begin} * scores.cols(),
             scores.values().begin() + std::ptrdiff_t{end} * scores.cols()}};
  }

  static Outcome Finish(Search& search) {
    Hypothesis hypothesis = search.Finish();
    return {std::move(hypothesis), GetParam().details(search)};
  }

  /// What a new search makes of the scores in one piece.
  static Outcome DecodeWhole(const Matrix& scores) {
    const std::unique_ptr<Search> search = GetParam().make();
    search->Begin();
    search->Advance(scores);
    return Finish(*search);
  }
};

TEST_P(SearchContract, PiecesOfAnySizeAndPartialResultsChangeNothing) {
  const std::unique_ptr<Search> search = GetParam().make();
  for (int seed = 0; seed < 4; ++seed) {
    const Matrix scores = NoisyScores(seed);
    const Outcome expected = DecodeWhole(scores);
    ASSERT_GT(expected.first.words.size(), 1);
    for (const int size : {1, 2, 7, 16, kFrames - 1}) {
      for (const bool look : {false, true}) {
        SCOPED_TRACE(fmt::format("seed {}, pieces of {}, looking {}", seed, size, look));
        search->Begin();
        for (int begin = 0; begin < kFrames; begin += size) {
          search->Advance(Rows(scores, begin, std::min(begin + size, kFrames)));
          search->Advance(Matrix());
          if (look) search->PartialResult();
        }
        EXPECT_EQ(Finish(*search), expected);
      }
    }
  }
}

TEST_P(SearchContract, APartialResultHasTheWordsSoFar) {
  const std::unique_ptr<Search> search = GetParam().make();
  search->Begin();
  EXPECT_EQ(JoinText(search->PartialResult().words), "");
  search->Advance(SpellFrames("--aab_--", "-ab_"));
  EXPECT_EQ(JoinText(search->PartialResult().words), "ab");
  search->Advance(SpellFrames("-b-a_-", "-ab_"));
  EXPECT_EQ(JoinText(search->PartialResult().words), "ab ba");
  search->Advance(SpellFrames("ab", "-ab_"));
  EXPECT_EQ(JoinText(search->Finish().words), "ab ba ab");
}

TEST_P(SearchContract, BeginForgetsAnUnfinishedUtterance) {
  const Matrix scores = SpellFrames("----ab-_ba", "-ab_", -6);
  const std::unique_ptr<Search> search = GetParam().make();
  search->Begin();
  search->Advance(NoisyScores(1));
  search->Advance(SpellFrames("---", "-ab_"));
  search->Begin();
  search->Advance(scores);
  EXPECT_EQ(Finish(*search), DecodeWhole(scores));
}

TEST_P(SearchContract, ThreadsShareWhatIsSearched) {
  std::vector<Outcome> outcomes(4);
  {
    std::vector<std::jthread> threads;
    for (int seed = 0; Outcome & outcome : outcomes) {
      threads.emplace_back([&outcome, seed] { outcome = DecodeWhole(NoisyScores(seed)); });
      ++seed;
    }
  }
  for (int seed = 0; const Outcome& outcome : outcomes) {
    EXPECT_EQ(outcome, DecodeWhole(NoisyScores(seed++)));
  }
}

TEST_P(SearchContract, RefusesScoresWithTooFewColumns) {
  EXPECT_THROW(GetParam().make()->Decode(Matrix(5, 3)), Error);
}

}  // namespace ossicle
