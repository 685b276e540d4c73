// The optimisers, for any back end. Included as lstm-formula-inl.h is, after operands.h; it also
// needs Sqrt, Min and Max.

/// What to multiply the gradient by, given its norm.
OSSICLE_FORMULA float GradientFactor(const UpdateRule& rule, float norm) {
  const bool too_long = rule.max_norm > 0 && rule.gradient_scale * norm > rule.max_norm;
  return too_long ? rule.max_norm / norm : rule.gradient_scale;
}

template <typename T>
OSSICLE_FORMULA T ClipElement(const UpdateRule& rule, T value) {
  if (rule.max_element <= 0) return value;
  return Min(Max(value, Splat<T>(-rule.max_element)), Splat<T>(rule.max_element));
}

/// NovoGrad's second moment, which a whole tensor shares. `norm` is that of the tensor's gradient,
/// and includes GradientFactor.
OSSICLE_FORMULA float AdvanceSharedMoment(const UpdateRule& rule, float norm, float second) {
  const float decay = second == 0 ? 0 : rule.second_decay;
  return decay * second + (1 - decay) * norm * norm;
}

/// Advances the moments, and returns the new weight. `gradient` includes GradientFactor.
/// NovoGrad's `second` has been advanced already.
template <typename T>
OSSICLE_FORMULA T UpdateWeight(const UpdateRule& rule, T gradient, T weight, T& first, T& second) {
  const T one = Splat<T>(1);
  const T first_decay = Splat<T>(rule.first_decay);
  const T second_decay = Splat<T>(rule.second_decay);
  const T epsilon = Splat<T>(rule.epsilon);
  if (rule.algorithm == Algorithm::kNovoGrad) {
    first = first_decay * first + ClipElement(rule, gradient) / (Sqrt(second) + epsilon) +
            Splat<T>(rule.weight_decay) * weight;
    return weight - Splat<T>(rule.learn_rate * rule.first_correction) * first;
  }
  T step;
  if (rule.algorithm == Algorithm::kAdamW) {
    gradient = ClipElement(rule, gradient);
    first = first_decay * first + (one - first_decay) * gradient;
    second = second_decay * second + (one - second_decay) * gradient * gradient;
    step = first * Splat<T>(rule.first_correction) /
           (Sqrt(second * Splat<T>(rule.second_correction)) + epsilon);
  } else {
    // As in EESEN, it is the velocity that is clipped and squared, and not the gradient.
    step = first = ClipElement(rule, first_decay * first + gradient);
    if (rule.algorithm == Algorithm::kAdagrad) second = second + first * first;
    if (rule.algorithm == Algorithm::kRmsProp) {
      second = second_decay * second + (one - second_decay) * first * first;
    }
    if (rule.algorithm != Algorithm::kSgd) step = first / Sqrt(second + epsilon);
  }
  return weight - Splat<T>(rule.learn_rate) * (step + Splat<T>(rule.weight_decay) * weight);
}
