#pragma once

#include "base/matrix.h"
#include "feat/feature-options.h"

namespace ossicle {

/// Reduces features of any kind to the levels of a few broad bands, lowest first, in decibels.
class BandLevels {
 public:
  explicit BandLevels(const FeatureOptions& options);

  /// The features' number of columns.
  int dim() const { return weights_.cols(); }

  /// [frames, dim] to [frames, bands].
  Matrix operator()(const Matrix& features) const;

 private:
  Matrix weights_;  // [bands, dim], over logarithms
  bool takes_logarithms_;
  bool has_energy_for_mean_;  // MFCCs whose zeroth coefficient is the energy
};

}  // namespace ossicle
