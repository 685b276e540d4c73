#pragma once

#include <complex>
#include <vector>

#include "feat/feature-options.h"

namespace ossicle {

/// A matrix whose rows are each zero outside one run of columns.
struct Band {
  int first = 0;
  std::vector<float> weights;
};
using BandedMatrix = std::vector<Band>;

/// The tables for an in-place FFT of `size` real samples, taken as size / 2 complex ones.
struct FftPlan {
  explicit FftPlan(int size);

  int size;
  std::vector<int> radices;                ///< one a pass; their product is size / 2
  std::vector<int> positions;              ///< where the passes leave each frequency
  std::vector<std::complex<float>> roots;  ///< exp(-2 pi i k / size), for k below size
};

/// Before warping, in Hz. Filter i rises from corner i, peaks at i + 1 and ends at i + 2.
double MelFilterCorner(const FeatureOptions& options, int index);

/// All that is computed once for a set of options, and then applied to every frame.
struct FramePlan {
  /// Throws an Error that names the option, if the options do not fit together.
  explicit FramePlan(const FeatureOptions& options);

  FeatureOptions options;
  FftPlan fft;
  std::vector<float> window;  ///< [samples in a frame]
  BandedMatrix mel;           ///< [filters, fft.size / 2]; empty without filters
  BandedMatrix cepstra;       ///< [cepstra, filters], liftered; empty but for MFCCs
};

}  // namespace ossicle
