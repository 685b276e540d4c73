#include "train/muon.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "cpu/cpu-device.h"
#include "support/matrices.h"

namespace ossicle {
namespace {

/// Three orthonormal cosines on each side, joined by these singular values.
Matrix WithSingularValues(int rows, int cols, const std::vector<double>& values) {
  const auto basis = [](int k, int i, int size) {
    return std::sqrt(2.0 / size) * std::cos(std::numbers::pi * (k + 1) * (i + 0.5) / size);
  };
  Matrix matrix(rows, cols);
  for (int i = 0; i < rows * cols; ++i) {
    for (int k = 0; k < 3; ++k) {
      matrix.values()[i] += values[k] * basis(k, i / cols, rows) * basis(k, i % cols, cols);
    }
  }
  return matrix;
}

Tensor View(Matrix& matrix) { return {matrix.values().data(), matrix.rows(), matrix.cols()}; }

TEST(MuonTest, StepsAlongTheGradientsSingularVectorsByThePolynomialOfItsValues) {
  const auto device = NewCpuDevice(2);
  std::vector<double> values = {12, 4, 3};
  for (double& value : values) {
    value /= 13;
    for (int i = 0; i < 5; ++i) {
      value = 3.4445 * value - 4.775 * std::pow(value, 3) + 2.0315 * std::pow(value, 5);
    }
    EXPECT_NEAR(value, 1, 0.35);
    value *= -0.5 * 0.2 * std::sqrt(49);
  }
  for (const auto& [rows, cols] : {std::pair{33, 49}, {49, 33}}) {
    Matrix gradient = WithSingularValues(rows, cols, {12, 4, 3});
    Matrix weights(rows, cols), momentum(rows, cols), norm(1, 1, {13});
    Muon muon(*device);
    const auto update = [&] {
      const Muon::Operands matrix = {
          {.learn_rate = 0.5, .first_decay = 0.9}, View(gradient), View(weights), View(momentum)};
      muon.Update({&matrix, 1}, View(norm));
    };
    update();
    EXPECT_LT(MaxDifference(weights, WithSingularValues(rows, cols, values)), 1e-4);
    EXPECT_EQ(momentum, gradient);

    const Matrix before = weights;
    gradient(0, 0) = norm(0, 0) = NAN;
    update();
    EXPECT_EQ(weights, before);
    EXPECT_EQ(momentum, WithSingularValues(rows, cols, {12, 4, 3}));
  }
}

TEST(MuonTest, ManyMatricesInLanesGetTheBitsThatEachGetsAlone) {
  constexpr int kCount = 30;
  const auto device = NewCpuDevice(3);
  Matrix norm(1, 1, {1});
  std::vector<Matrix> gradients, alone;
  for (int i = 0; i < kCount; ++i) {
    gradients.push_back(RandomMatrix(32 + i % 3, 33, i));
    alone.emplace_back(32 + i % 3, 33);
  }
  std::vector<Matrix> together = alone, momenta = alone;
  std::vector<Muon::Operands> matrices;
  Muon muon(*device);
  for (int i = 0; i < kCount; ++i) {
    const UpdateRule rule = {.learn_rate = 0.1F * (i + 1), .first_decay = 0.9};
    Matrix momentum = momenta[i];
    const Muon::Operands one = {rule, View(gradients[i]), View(alone[i]), View(momentum)};
    muon.Update({&one, 1}, View(norm));
    matrices.push_back({rule, View(gradients[i]), View(together[i]), View(momenta[i])});
  }
  ASSERT_NE(together, alone);
  muon.Update(matrices, View(norm));
  EXPECT_EQ(together, alone);
}

}  // namespace
}  // namespace ossicle
