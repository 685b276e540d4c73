#include "train/optimizer.h"

#include <gtest/gtest.h>

#include "cpu/cpu-device.h"
#include "support/matrices.h"

namespace ossicle {
namespace {

/// The weights, which start at zero, after two steps of rate 0.1 on a constant gradient.
std::vector<float> AfterTwoSteps(const OptimizerOptions& options, Thaw thaw = {},
                                 int first_step = 1) {
  const auto device = NewCpuDevice(1);
  Network network(*device,
                  Topology::Parse("<AffineTransform> <InputDim> 1 <OutputDim> 1 <MaxGrad> 5\n"
                                  "<AffineTransform> <InputDim> 1 <OutputDim> 1 <LearnRateCoef> 2\n"
                                  "<Softmax> <InputDim> 1 <OutputDim> 1",
                                  "test"),
                  std::vector<float>(4));
  device->Upload(std::vector<float>{2, -8, 2, -8}, network.gradient());
  Optimizer optimizer(*device, network, options);
  Buffer norm(*device);
  optimizer.set_thaw(thaw);
  for (const int step : {first_step, first_step + 1}) {
    optimizer.Step(step, 0.1, {.utterances = 2, .frames = 4}, norm.Resize(1, 1));
  }
  return network.DownloadWeights();
}

TEST(OptimizerTest, SgdClipsTheVelocityAndScalesTheRateLayerByLayer) {
  EXPECT_LT(MaxDifference(AfterTwoSteps({.momentum = 0.5}), std::vector{-0.5, 1.0, -1.0, 4.0}),
            1e-6);
}

TEST(OptimizerTest, GradientCanBeAMeanOverUtterancesOrFrames) {
  EXPECT_NEAR(AfterTwoSteps({.gradient_scale = GradientScale::kPerUtterance})[0], -0.2, 1e-6);
  EXPECT_NEAR(AfterTwoSteps({.gradient_scale = GradientScale::kPerFrame})[0], -0.1, 1e-6);
}

TEST(OptimizerTest, AdamMovesByTheRateFromItsFirstStep) {
  EXPECT_LT(MaxDifference(AfterTwoSteps({.algorithm = Algorithm::kAdamW}),
                          std::vector{-0.2, 0.2, -0.4, 0.4}),
            1e-5);
}

TEST(OptimizerTest, AThawedLayerStartsAsGentlyAsAtTheFirstStep) {
  const OptimizerOptions adam = {.algorithm = Algorithm::kAdamW};
  EXPECT_EQ(AfterTwoSteps(adam, {.rate_factor = 0, .share_of_steps = 0})[0], 0);
  // The steps 2,999 and 3,000 are its first and its second.
  const Thaw late = {.rate_factor = 0.5, .share_of_steps = 0.0005001};
  EXPECT_NEAR(AfterTwoSteps(adam, late, /*first_step=*/2999)[0], -0.1, 1e-5);
}

TEST(OptimizerTest, NovoGradNormalisesEachTensorByItself) {
  // Every tensor is one number, so each step adds its sign to the velocity; one is clipped
  // to 5/8.
  EXPECT_LT(MaxDifference(AfterTwoSteps({.algorithm = Algorithm::kNovoGrad, .novograd_beta1 = 0.5}),
                          std::vector{-0.25, 0.25 * 5 / 8, -0.5, 0.5}),
            1e-6);
}

}  // namespace
}  // namespace ossicle
