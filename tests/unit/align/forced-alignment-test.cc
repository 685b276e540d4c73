#include "align/forced-alignment.h"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <limits>
#include <map>

#include "base/random.h"
#include "support/ctc-paths.h"
#include "support/matrices.h"

namespace ossicle {
namespace {

using Labels = std::vector<int>;
using Alternative = AlignmentGraph::Alternative;
using Slot = AlignmentGraph::Slot;

constexpr double kImpossible = -std::numeric_limits<double>::infinity();

Labels RandomLabels(int count, Random& random, int num_units = 3) {
  Labels labels(count);
  for (int& label : labels) label = random.Integer(1, num_units);
  return labels;
}

/// The score of the best alignment, from the whole table of frames by states.
double BestScoreByTable(const Matrix& scores, const Labels& labels) {
  std::vector<double> row(2 * labels.size() + 1, kImpossible);
  row[0] = 0;
  for (int frame = 0; frame < scores.rows(); ++frame) {
    for (int s = static_cast<int>(row.size()) - 1; s >= 0; --s) {
      if (s > 0) row[s] = std::max(row[s], row[s - 1]);
      if (s % 2 == 1 && s > 1 && labels[s / 2] != labels[s / 2 - 1]) {
        row[s] = std::max(row[s], row[s - 2]);
      }
      row[s] += scores(frame, s % 2 == 1 ? labels[s / 2] : 0);
    }
  }
  return std::max(row.back(), row[row.size() - 2]);
}

TEST(ForcedAlignmentTest, FindsTheBestOfAllPathsThatSpellATranscript) {
  int aligned = 0;
  for (int seed = 0; seed < 80; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    AlignmentGraph graph;
    std::map<Labels, double> readings = {{{}, 0}};
    for (int slot = random.Integer(0, 3); slot > 0; --slot) {
      const Labels one = RandomLabels(random.Integer(1, 2), random);
      const Labels other = RandomLabels(random.Integer(1, 2), random);
      std::vector<Alternative> alternatives = {{one}, {other, -0.5F}};
      alternatives.resize(random.Integer(1, 2));
      const bool optional = random.Integer(0, 2) == 0;
      graph.Append(alternatives, slot, optional ? Slot::kOptional : Slot::kRequired);

      const auto shorter = optional ? readings : std::exchange(readings, {});
      for (const auto& [start, log_prob] : shorter) {
        for (const Alternative& alternative : alternatives) {
          Labels labels = start;
          labels.insert(labels.end(), alternative.units.begin(), alternative.units.end());
          double& best = readings.try_emplace(labels, kImpossible).first->second;
          best = std::max(best, log_prob + alternative.log_prob);
        }
      }
    }

    const Matrix scores = RandomMatrix(random.Integer(2, 6), 4, seed, 2);
    double best = kImpossible;
    ForEachCtcPath(scores, [&](const Labels& labels, double score) {
      if (readings.contains(labels)) best = std::max(best, score + readings[labels]);
    });
    if (best == kImpossible) {
      EXPECT_THROW(Align(scores, graph, {}), Skip);
      continue;
    }
    const std::vector<int> path = Align(scores, graph, {}).columns;
    EXPECT_NEAR(ScoreOfPath(scores, path) + readings.at(CollapsePath(path)), best, 1e-5);
    ++aligned;
  }
  EXPECT_GT(aligned, 50);
}

TEST(ForcedAlignmentTest, IsExactAcrossBlocksOfFrames) {
  for (const int frames : {255, 256, 257, 512, 900}) {
    Random random(frames);
    const Labels labels = RandomLabels(frames / random.Integer(2, 5), random);
    const Matrix scores = RandomMatrix(frames, 4, frames, 3);
    const std::vector<int> path = Align(scores, AlignmentGraph(labels), {}).columns;
    EXPECT_EQ(CollapsePath(path), labels);
    EXPECT_NEAR(ScoreOfPath(scores, path), BestScoreByTable(scores, labels), 1e-6);
  }
}

TEST(ForcedAlignmentTest, EvenTheNarrowestBandEndsWithEveryLabel) {
  Random random(1);
  for (const int max_active : {1, 2, 9}) {
    const Labels labels = RandomLabels(300, random);
    const Matrix scores = RandomMatrix(600, 4, max_active, 3);
    EXPECT_EQ(CollapsePath(Align(scores, AlignmentGraph(labels), {max_active}).columns), labels);
  }
}

TEST(ForcedAlignmentTest, ABandGetsPastSpeechWithoutTextAndTextWithoutSpeech) {
  Random random(1);
  const Labels spoken = RandomLabels(1000, random, 9);
  std::string frames;
  for (const int label : spoken) frames += {static_cast<char>('0' + label), '0', '0'};
  const Matrix scores = SpellFrames(frames, "0123456789");
  Labels text = spoken;
  const Labels unspoken = RandomLabels(30, random, 9);
  text.insert(text.begin() + 600, unspoken.begin(), unspoken.end());
  text.erase(text.begin() + 200, text.begin() + 230);
  const std::vector<int> path = Align(scores, AlignmentGraph(text), {.max_active = 200}).columns;
  EXPECT_NEAR(ScoreOfPath(scores, path), BestScoreByTable(scores, text), 1e-6);
}

TEST(ForcedAlignmentTest, TheFitIgnoresSilenceAndTheScaleOfLogits) {
  const auto fit = [](const Matrix& scores, const Labels& labels) {
    return Align(scores, AlignmentGraph(labels), {}).Fit();
  };
  Matrix scores = SpellFrames("------a-b------", "-abc");
  for (float& score : scores.values()) score += 5;
  EXPECT_EQ(fit(scores, {1, 2}), 0);
  EXPECT_EQ(fit(scores, {1, 3}), -6);
  EXPECT_EQ(fit(scores, {}), -12);
}

TEST(ForcedAlignmentTest, AWildcardTakesTheSpeechBetweenItsNeighbours) {
  const Labels a = {1};
  const Labels noise = {4};
  AlignmentGraph graph;
  graph.Append(std::array{Alternative{a}}, 0);
  graph.Append(std::array{Alternative{noise}}, 1, Slot::kWildcard);
  graph.Append(std::array{Alternative{a}}, 2);
  const Alignment alignment = Align(SpellFrames("a--b-a-c--a", "-abcn"), graph, {});
  EXPECT_EQ(alignment.columns, (Labels{1, 0, 0, 4, 4, 4, 4, 4, 0, 0, 1}));
  EXPECT_EQ(alignment.Fit(), 0);
  EXPECT_NEAR(std::exp(alignment.Fit(3, 8)), 0.5, 1e-9);
}

}  // namespace
}  // namespace ossicle
