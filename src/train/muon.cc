#include "train/muon.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace ossicle {

Muon::Muon(Device& device)
    : device_(device), direction_(device), next_(device), gram_(device), polynomial_(device) {}

// Each iteration is x = (a + b g + c g^2) x, where g = x x' along the shorter side.
Tensor Muon::Orthogonalize() {
  constexpr float kA = 3.4445F, kB = -4.775F, kC = 2.0315F;
  Tensor x = direction_.tensor();
  Tensor next = next_.Resize(x.rows, x.cols);
  const bool is_wide = x.rows <= x.cols;
  const int side = std::min(x.rows, x.cols);
  const Tensor gram = gram_.Resize(side, side);
  const Tensor polynomial = polynomial_.Resize(side, side);
  device_.ScaleToUnitNorm(x);
  for (int i = 0; i < 5; ++i, std::swap(x, next)) {
    device_.MatMul({x, !is_wide}, {x, is_wide}, gram, Accumulate::kNo);
    device_.MatMul({gram}, {gram}, polynomial, Accumulate::kNo);
    device_.Scale(kC, polynomial);
    device_.AddScaled(kB, gram, polynomial);
    device_.MatMul({is_wide ? polynomial : x}, {is_wide ? x : polynomial}, next, Accumulate::kNo);
    device_.AddScaled(kA, x, next);
  }
  return x;
}

// Weights and momentum change only through Device::Update, which passes over a step that overflows.
void Muon::Update(UpdateRule rule, ConstTensor norm, ConstTensor gradient, Tensor weights,
                  Tensor momentum) {
  const float learn_rate = std::exchange(rule.learn_rate, 0);
  rule.algorithm = Algorithm::kSgd;
  device_.Update(rule, norm, gradient, weights, momentum, /*second_moment=*/{});
  // Nesterov's look ahead is the same update once more.
  device_.Copy(momentum, direction_.Resize(weights.rows, weights.cols));
  device_.Update(rule, norm, gradient, weights, direction_.tensor(), /*second_moment=*/{});

  constexpr float kAdamRootMeanSquare = 0.2F;
  const UpdateRule descent = {
      .learn_rate = learn_rate,
      .gradient_scale =
          kAdamRootMeanSquare * std::sqrt(1.0F * std::max(weights.rows, weights.cols)),
      .weight_decay = rule.weight_decay};
  const Tensor step = Orthogonalize();
  const Tensor spare = step.data == next_.tensor().data ? direction_.tensor() : next_.tensor();
  device_.Update(descent, norm, step, weights, spare, /*second_moment=*/{});
}

}  // namespace ossicle
