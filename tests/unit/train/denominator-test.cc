#include "train/denominator.h"

#include <gtest/gtest.h>

#include <cmath>

#include "cpu/cpu-device.h"
#include "support/ctc-paths.h"
#include "support/matrices.h"
#include "support/simulated-gpu.h"
#include "train/batch-trainer.h"

namespace ossicle {
namespace {

constexpr int kColumns = 4;
const std::vector<std::vector<int>> kSentences = {{1, 2, 2, 3}, {1, 2, 1}, {2, 2, 2, 1, 3}, {3, 1}};

std::vector<std::span<const int>> Sentences() { return {kSentences.begin(), kSentences.end()}; }

/// By counting in kSentences afresh for each label.
double NgramProbability(const std::vector<int>& labels, int order) {
  const auto at = [](const std::vector<int>& units, int i) { return i < 0 ? 0 : units[i]; };
  double probability = 1;
  for (int i = 0; i < std::ssize(labels); ++i) {
    double histories = 0, matches = 0;
    for (const std::vector<int>& sentence : kSentences) {
      for (int j = 0; j < std::ssize(sentence); ++j) {
        bool same = true;
        for (int k = 1; k < order; ++k) same &= at(sentence, j - k) == at(labels, i - k);
        histories += same ? 1 : 0;
        matches += same && sentence[j] == labels[i] ? 1 : 0;
      }
    }
    probability *= matches == 0 ? 0 : matches / histories;
  }
  return probability;
}

/// Over all paths: those that spell `labels`, or every one if that is null.
double EnumeratedLogSum(const Matrix& logits, int order, const std::vector<int>* labels) {
  double sum = 0;
  ForEachCtcPath(logits, [&](const std::vector<int>& spelt, double score) {
    if (labels == nullptr || spelt == *labels)
      sum += std::exp(score) * NgramProbability(spelt, order);
  });
  double log_sum = std::log(sum);
  for (int t = 0; t < logits.rows(); ++t) {
    double total = 0;
    for (const float logit : logits.Row(t)) total += std::exp(double{logit});
    log_sum -= std::log(total);
  }
  return log_sum;
}

Matrix FramesOf(const Matrix& batch, const SequenceLayout& layout, int s) {
  const auto values =
      batch.values().subspan(layout.start(s) * kColumns, layout.length(s) * kColumns);
  return {layout.length(s), kColumns, {values.begin(), values.end()}};
}

/// The parameter is whether the device is the simulated GPU.
class DenominatorTest : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
#ifndef OSSICLE_SIMULATED_PLUGIN
    if (GetParam()) GTEST_SKIP() << kNoBackEnd << "the simulator was not built.";
#endif
    device = GetParam() ? SimulatedPlugin(cudasim::Order::kShuffled).NewDevice(0, Precision::kFp32)
                        : NewCpuDevice(2);
  }

  /// Starts from a gradient of ones.
  Matrix Add(const Denominator& denominator, const Matrix& logits, const SequenceLayout& layout,
             std::vector<float>& losses) {
    Buffer on_device(*device), gradient(*device), sums(*device);
    Matrix result(logits.rows(), kColumns);
    std::ranges::fill(result.values(), 1);
    device->Upload(logits.values(), on_device.Resize(logits.rows(), kColumns));
    device->Upload(result.values(), gradient.Resize(logits.rows(), kColumns));
    device->Upload(losses, sums.Resize(1, layout.num_sequences()));
    device->AddGraphLogSum(denominator.graph(), on_device.tensor(), layout, gradient.tensor(),
                           sums.tensor());
    device->Download(sums.tensor(), losses);
    device->Download(gradient.tensor(), result.values());
    return result;
  }

  std::unique_ptr<Device> device;
};

INSTANTIATE_TEST_SUITE_P(cpu, DenominatorTest, testing::Values(false));
INSTANTIATE_TEST_SUITE_P(cuda_simulated, DenominatorTest, testing::Values(true));

TEST_P(DenominatorTest, SumAndGradientAreThoseOfEnumeratingEveryPath) {
  // More utterances than the CPU takes side by side.
  const SequenceLayout layout(std::vector{3, 5, 1, 0, 2, 4, 2, 3, 1, 3, 2});
  const Matrix logits = RandomMatrix(layout.num_frames(), kColumns, 1, /*scale=*/2);
  for (const int order : {2, 3, 4}) {
    std::vector<float> losses(layout.num_sequences(), 10);
    const Matrix gradient = Add(Denominator(Sentences(), kColumns, order), logits, layout, losses);
    for (int s = 0; s < layout.num_sequences(); ++s) {
      SCOPED_TRACE(testing::Message() << "order " << order << ", utterance " << s);
      Matrix own = FramesOf(logits, layout, s);
      EXPECT_NEAR(losses[s], 10 + EnumeratedLogSum(own, order, nullptr), 1e-5);
      for (int i = 0; own.rows() < 5 && i < std::ssize(own.values()); ++i) {
        constexpr float kStep = 0x1p-8;
        own.values()[i] += kStep;
        const double above = EnumeratedLogSum(own, order, nullptr);
        own.values()[i] -= 2 * kStep;
        const double slope = (above - EnumeratedLogSum(own, order, nullptr)) / (2 * kStep);
        own.values()[i] += kStep;
        EXPECT_NEAR(FramesOf(gradient, layout, s).values()[i], 1 + slope, 1e-4) << i;
      }
    }
  }
}

TEST_P(DenominatorTest, PassesOverAnUtteranceWhoseLabelsDoNotFit) {
  const SequenceLayout layout(std::vector{2, 3});
  std::vector<float> losses = {INFINITY, 0};
  const Matrix gradient =
      Add(Denominator(Sentences(), kColumns, 2), RandomMatrix(5, kColumns, 1), layout, losses);
  EXPECT_EQ(losses[0], INFINITY);
  EXPECT_EQ(FramesOf(gradient, layout, 0), Matrix(2, kColumns, std::vector<float>(8, 1)));
  EXPECT_LT(losses[1], 0);
}

TEST_P(DenominatorTest, ALongUtteranceWithOneLikelyPathDoesNotUnderflow) {
  std::string frames = "a";
  for (int i = 0; i < 150; ++i) frames += "b_ba";
  const Matrix logits = SpellFrames(frames, "_abc", /*others=*/-200);
  std::vector<int> labels = {1};
  for (int i = 0; i < 150; ++i) labels.insert(labels.end(), {2, 2, 1});
  std::vector<float> losses = {0};
  const Matrix gradient = Add(Denominator(Sentences(), kColumns, 2), logits,
                              SequenceLayout(std::vector{logits.rows()}), losses);
  EXPECT_NEAR(losses[0], std::log(NgramProbability(labels, 2)), 1e-2);
  EXPECT_LT(MaxDifference(gradient.values(), std::vector<float>(logits.values().size(), 1)), 1e-5);
}

TEST_P(DenominatorTest, TrainersLossIsTheLabelsShareOfAllPathsAndLearningDrivesItToZero) {
  Model model;
  model.topology = Topology::Parse(
      "<AffineTransform> <InputDim> 4 <OutputDim> 4\n<Softmax> <InputDim> 4 <OutputDim> 4", "");
  model.weights = std::vector<float>{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0};
  const Matrix logits = RandomMatrix(4, kColumns, 3);
  const Batch batch = {.layout = SequenceLayout(std::vector{4}),
                       .features = {logits.values().begin(), logits.values().end()},
                       .keys = {"a"},
                       .labels = {kSentences[1]},
                       .dropout_keys = {1}};
  const Denominator denominator(Sentences(), kColumns, 3);
  BatchTrainer trainer(*device, model, {.algorithm = Algorithm::kAdamW},
                       {.loss = {.crf_ctc_weight = 0}, .denominator = &denominator});
  const double expected =
      EnumeratedLogSum(logits, 3, nullptr) - EnumeratedLogSum(logits, 3, &kSentences[1]);
  EXPECT_NEAR(trainer.Evaluate(batch).loss, expected, 1e-5);
  for (int step = 1; step <= 40; ++step) ASSERT_TRUE(trainer.Train(batch, step, 0.3));
  EXPECT_GT(expected, 1);
  EXPECT_NEAR(trainer.Evaluate(batch).loss, 0, 0.05);
}

TEST(DenominatorLossTest, OfLabelsThatTheGraphLacksHasThemAddedToItsPaths) {
  const Denominator denominator(Sentences(), kColumns, 2);
  const std::vector<int> unseen = {3, 3};
  // One of the four sentences begins with 3. The unseen bigram counts as one in four too.
  EXPECT_NEAR(denominator.WholeLoss(unseen, std::log(0.5)), std::log((0.5 + 1 / 16.0) * 16), 1e-6);
  EXPECT_NEAR(denominator.WholeLoss(unseen, -100), 0, 1e-6);
}

TEST(DenominatorOrderTest, FallsAsTheNgramsMultiply) {
  const auto order_for = [](int units) {
    Random random(1);
    std::vector<int> labels(40'000);
    for (int& label : labels) label = random.Integer(1, units);
    return Denominator(std::vector<std::span<const int>>{labels}, units + 1, /*order=*/0).order();
  };
  EXPECT_EQ(order_for(5), 4);
  EXPECT_EQ(order_for(20), 3);
}

}  // namespace
}  // namespace ossicle
