// Batch and layer normalisation, for any back end. Included as lstm-formula-inl.h is; it needs only
// OSSICLE_FORMULA and Sqrt. A group is the elements that share a mean and a variance.

/// NaN for a variance that has overflowed, so that the step is skipped and the variance not kept.
OSSICLE_FORMULA float InverseDeviation(float variance) {
  constexpr float kEpsilon = 1e-5F;
  return 1 / Sqrt(variance + kEpsilon) + 0 * variance;
}

/// An element's gradient, from that of its normalised value. `mean_d` and `mean_product` are the
/// group's means of `d_normalized` and of `d_normalized * normalized`.
template <typename T>
OSSICLE_FORMULA T NormBackward(T inverse_deviation, T normalized, T d_normalized, T mean_d,
                               T mean_product) {
  return inverse_deviation * (d_normalized - mean_d - normalized * mean_product);
}
