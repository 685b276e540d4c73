#pragma once

// Synthetic speech and pauses, on the scale of 16-bit integers.

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <random>

#include "feat/feature-stream.h"
#include "support/signals.h"

namespace ossicle {

inline constexpr int kRate = 16000;
inline constexpr double kTurn = 2 * std::numbers::pi;

inline Samples Sound(double seconds, const std::function<double(double)>& at) {
  Samples samples(std::lround(seconds * kRate));
  for (size_t i = 0; i < samples.size(); ++i) samples[i] = at(static_cast<double>(i) / kRate);
  return samples;
}

/// White noise, or with `memory` near 1, a rumble.
inline Samples Noise(double seconds, double level, double memory = 0, int seed = 1) {
  std::mt19937 bits(seed);
  std::normal_distribution<double> normal(0, level);
  double last = 0;
  return Sound(seconds, [&](double) { return last = memory * last + normal(bits); });
}

inline Samples Hum(double seconds, double hertz) {
  return Sound(seconds, [&](double t) { return 400 * std::cos(kTurn * hertz * t); });
}

inline Samples operator+(Samples a, const Samples& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

inline Samples Mixed(Samples a, const Samples& b) {
  std::transform(a.begin(), a.end(), b.begin(), a.begin(), std::plus<>());
  return a;
}

/// Four syllables a second of a voice whose pitch glides.
inline Samples Syllables(double seconds) {
  return Sound(seconds, [](double t) {
    double sum = 0;
    for (int k = 1; k <= 12; ++k) sum += std::sin(k * (kTurn * 140 * t + 9 * std::sin(9 * t))) / k;
    return 3000 * sum * std::pow(std::sin(kTurn * 2 * t), 4);
  });
}

/// As a corpus has it: a little of a quiet room at each end.
inline Samples Sentence() {
  static const Samples kSentence =
      Mixed(Samples(kRate / 10) + Syllables(1.5) + Samples(kRate / 10), Noise(1.7, 2, 0.9, 7));
  return kSentence;
}

inline Matrix Features(const FeatureOptions& options, const Samples& samples) {
  FeatureStream stream(options);
  stream.Begin("u");
  stream.Accept(samples);
  return stream.Finish();
}

}  // namespace ossicle
