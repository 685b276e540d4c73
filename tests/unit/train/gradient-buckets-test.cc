#include "train/gradient-buckets.h"

#include <gtest/gtest.h>

namespace ossicle {
namespace {

using Buckets = std::vector<GradientBucket>;

/// Layers 0, 2, 3 and 4 have 6 weights each. Layer 1 is `second`.
Topology WithSecond(const std::string& second) {
  const std::string shape = " <InputDim> 2 <OutputDim> 2\n";
  const std::string affine = "<AffineTransform>" + shape;
  return Topology::Parse(affine + second + shape + affine + affine + affine + "<Softmax>" + shape,
                         "test");
}

TEST(GradientBucketsTest, ABucketEndsWithTheLayerThatFillsIt) {
  const Topology topology = WithSecond("<Tanh>");
  EXPECT_EQ(PlanGradientBuckets(topology, 7, false), (Buckets{{12, 12, 3}, {0, 12, 0}}));
  EXPECT_EQ(PlanGradientBuckets(topology, 13, false), (Buckets{{6, 18, 2}, {0, 6, 0}}));
  EXPECT_EQ(PlanGradientBuckets(topology, 99, false), (Buckets{{0, 24, 0}}));
}

TEST(GradientBucketsTest, FrozenLayersAtEitherEndAreNotSent) {
  Topology topology = WithSecond("<Tanh>");
  topology.Freeze("1,5");
  EXPECT_EQ(PlanGradientBuckets(topology, 99, true), (Buckets{{6, 12, 2}}));
}

TEST(GradientBucketsTest, UnderIntermediateCtcTheOutputLayerGoesLast) {
  EXPECT_EQ(PlanGradientBuckets(WithSecond("<Tanh>"), 7, true),
            (Buckets{{6, 12, 2}, {0, 6, 0}, {18, 6, 0}}));
}

TEST(GradientBucketsTest, NoBucketStartsJustBeforeABatchNormWouldWaitForIt) {
  EXPECT_EQ(PlanGradientBuckets(WithSecond("<BatchNorm>"), 1, false),
            (Buckets{{22, 6, 4}, {16, 6, 3}, {6, 10, 1}, {0, 6, 0}}));
}

}  // namespace
}  // namespace ossicle
