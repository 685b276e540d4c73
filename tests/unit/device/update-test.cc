#include <cmath>

#include "device-fixture.h"
#include "reference.h"
#include "support/matrices.h"

namespace ossicle {
namespace {

struct UpdateCase {
  UpdateRule rule;
  float weight, first, second;
};

// Each starts from the weight 1, the moments 2 and 4, and the gradient 3 in a norm of 10.
TEST_P(DeviceTest, UpdatesMatchWorkedExamples) {
  using enum Algorithm;
  const UpdateCase cases[] = {
      {{.algorithm = kSgd, .learn_rate = 0.1, .first_decay = 0.5}, 0.6, 4, 4},
      {{.algorithm = kSgd, .learn_rate = 0.1, .max_element = 3.5, .first_decay = 0.5},
       0.65,
       3.5,
       4},
      {{.algorithm = kSgd, .learn_rate = 0.1, .gradient_scale = 0.5, .max_norm = 6}, 0.85, 1.5, 4},
      {{.algorithm = kSgd, .learn_rate = 0.1, .gradient_scale = 0.5, .max_norm = 2}, 0.94, 0.6, 4},
      {{.algorithm = kAdagrad, .learn_rate = 0.1, .epsilon = 3}, 0.925, 3, 13},
      {{.algorithm = kRmsProp, .learn_rate = 0.1, .second_decay = 0.8, .epsilon = 4}, 0.9, 3, 5},
      {{.algorithm = kAdamW,
        .learn_rate = 0.1,
        .first_decay = 0.5,
        .second_decay = 0.8,
        .first_correction = 2,
        .second_correction = 1.8,
        .epsilon = 1,
        .weight_decay = 0.25},
       0.85,
       2.5,
       5}};
  const auto filled = [](float value) { return Matrix(1, 9001, std::vector(9001, value)); };
  for (const UpdateCase& test : cases) {
    SCOPED_TRACE(&test - cases);
    const Tensor weights = Put(filled(1)), first = Put(filled(2)), second = Put(filled(4));
    device().Update(test.rule, Put(Matrix(1, 1, {10})), Put(filled(3)), weights, first,
                    test.rule.algorithm == kSgd ? Tensor() : second);
    EXPECT_LT(MaxDifference(Get(weights), filled(test.weight)), 1e-6);
    EXPECT_LT(MaxDifference(Get(first), filled(test.first)), 1e-6);
    EXPECT_LT(MaxDifference(Get(second), filled(test.second)), 1e-6);
  }
}

TEST_P(DeviceTest, ScalingToUnitNormLeavesZerosAlone) {
  const Tensor values = Put(Matrix(2, 1, {-3, 4})), zeros = Put(Matrix(1, 3));
  device().ScaleToUnitNorm(values);
  device().ScaleToUnitNorm(zeros);
  EXPECT_LT(MaxDifference(Get(values), Matrix(2, 1, {-0.6, 0.8})), 1e-7);
  EXPECT_EQ(Get(zeros), Matrix(1, 3));
}

TEST_P(DeviceTest, NovoGradMatchesAWorkedExample) {
  // The gradient is 0.06 in each of 10,000 elements, so its norm is 6, and 3 once it is scaled.
  const auto filled = [](float value) { return Matrix(1, 10000, std::vector(10000, value)); };
  const UpdateRule rule = {.algorithm = Algorithm::kNovoGrad,
                           .learn_rate = 0.1,
                           .gradient_scale = 0.5,
                           .first_decay = 0.5,
                           .second_decay = 0.75,
                           .weight_decay = 0.25};
  // The first step takes the squared norm as it is.
  for (const auto& [before, after, norm] :
       {std::tuple{0.0F, 9.0F, 10.0F}, {45.0F, 36.0F, 10.0F}, {45.0F, 45.0F, NAN}}) {
    const Tensor weights = Put(filled(1)), first = Put(filled(2));
    const Tensor second = Put(Matrix(1, 1, {before}));
    device().Update(rule, Put(Matrix(1, 1, {norm})), Put(filled(0.06)), weights, first, second);
    const float step = std::isnan(norm) ? 0 : 1.25F + 0.03F / std::sqrt(after);
    EXPECT_NEAR(Get(second)(0, 0), after, 1e-4);
    EXPECT_LT(MaxDifference(Get(weights), filled(1 - 0.1F * step)), 1e-6);
  }
}

void ExpectNormMatchesTheReference(DeviceTest& test, int count) {
  const Matrix values = RandomMatrix(1, count, 1);
  const Tensor norm = test.Fresh(1, 1);
  test.device().Norm(test.Put(values), norm);
  const double expected = std::sqrt(reference::Dot(reference::Widen(values), values));
  EXPECT_NEAR(test.Get(norm)(0, 0), expected, 1e-6 * expected) << count;
}

TEST_P(DeviceTest, NormMatchesTheReference) {
  for (const int count : {0, 1, 31, 33, 1025, 200003}) ExpectNormMatchesTheReference(*this, count);
}

TEST_P(LargeShapeTest, NormOfMillions) { ExpectNormMatchesTheReference(*this, 2500001); }

TEST_P(DeviceTest, GradientThatIsNotFiniteChangesNothing) {
  const Matrix start = RandomMatrix(1, 37, 1);
  for (const float bad : {NAN, INFINITY, 1e30F}) {
    Matrix gradient = start;
    gradient(0, 36) = bad;
    const Tensor norm = Fresh(1, 1), weights = Put(start), first = Put(start);
    device().Norm(Put(gradient), norm);
    device().Update({.learn_rate = 1, .max_norm = 1}, norm, Put(gradient), weights, first, {});
    EXPECT_EQ(Get(weights), start);
    EXPECT_EQ(Get(first), start);
  }
}

}  // namespace
}  // namespace ossicle
