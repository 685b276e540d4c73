#include "train/muon.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace ossicle {
namespace {

/// In proportion to the multiply-adds of a matrix's iterations.
double Cost(ConstTensor matrix) {
  const double side = std::min(matrix.rows, matrix.cols);
  return side * (2.0 * matrix.size() + side * side);
}

}  // namespace

Muon::Muon(Device& device) : device_(device) {
  for (int lane = 0; lane < device.num_lanes(); ++lane) workspaces_.emplace_back(device);
}

void Muon::Update(std::span<const Operands> matrices, ConstTensor norm) {
  double total = 0;
  double largest = 0;
  for (const Operands& matrix : matrices) {
    total += Cost(matrix.weights);
    largest = std::max(largest, Cost(matrix.weights));
  }
  // With only a few matrices for each lane, dividing every product is the better balance.
  const double share = total / device_.num_lanes();
  if (share <= 4 * largest) {
    for (const Operands& matrix : matrices) UpdateMatrix(device_, matrix, norm, workspaces_[0]);
    return;
  }
  device_.ForEachLane([&](Device& device, int lane) {
    double done = 0;
    for (const Operands& matrix : matrices) {
      const double middle = done + Cost(matrix.weights) / 2;
      done += Cost(matrix.weights);
      if (static_cast<int>(middle / share) == lane)
        UpdateMatrix(device, matrix, norm, workspaces_[lane]);
    }
  });
}

// Each iteration is x = (a + b g + c g^2) x, where g = x x' along the shorter side.
Tensor Muon::Orthogonalize(Device& device, Workspace& work) {
  constexpr float kA = 3.4445F, kB = -4.775F, kC = 2.0315F;
  Tensor x = work.direction.tensor();
  Tensor next = work.next.Resize(x.rows, x.cols);
  const bool is_wide = x.rows <= x.cols;
  const int side = std::min(x.rows, x.cols);
  const Tensor gram = work.gram.Resize(side, side);
  const Tensor polynomial = work.polynomial.Resize(side, side);
  device.ScaleToUnitNorm(x);
  for (int i = 0; i < 5; ++i, std::swap(x, next)) {
    device.MatMul({x, !is_wide}, {x, is_wide}, gram, Accumulate::kNo);
    device.MatMul({gram}, {gram}, polynomial, Accumulate::kNo);
    device.Scale(kC, polynomial);
    device.AddScaled(kB, gram, polynomial);
    device.MatMul({is_wide ? polynomial : x}, {is_wide ? x : polynomial}, next, Accumulate::kNo);
    device.AddScaled(kA, x, next);
  }
  return x;
}

// Weights and momentum change only through Device::Update, which passes over a step that overflows.
void Muon::UpdateMatrix(Device& device, const Operands& matrix, ConstTensor norm, Workspace& work) {
  auto [rule, gradient, weights, momentum] = matrix;
  const float learn_rate = std::exchange(rule.learn_rate, 0);
  rule.algorithm = Algorithm::kSgd;
  device.Update(rule, norm, gradient, weights, momentum, /*second_moment=*/{});
  // Nesterov's look ahead is the same update once more.
  device.Copy(momentum, work.direction.Resize(weights.rows, weights.cols));
  device.Update(rule, norm, gradient, weights, work.direction.tensor(), /*second_moment=*/{});

  constexpr float kAdamRootMeanSquare = 0.2F;
  const UpdateRule descent = {
      .learn_rate = learn_rate,
      .gradient_scale =
          kAdamRootMeanSquare * std::sqrt(1.0F * std::max(weights.rows, weights.cols)),
      .weight_decay = rule.weight_decay};
  const Tensor step = Orthogonalize(device, work);
  const Tensor spare =
      step.data == work.next.tensor().data ? work.direction.tensor() : work.next.tensor();
  device.Update(descent, norm, step, weights, spare, /*second_moment=*/{});
}

}  // namespace ossicle
