#include "augment/synthetic.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <numbers>

#include "augment/signal.h"
#include "feat/frame-kernel.h"

namespace ossicle {
namespace {

using std::numbers::pi;

double LogUniform(Random& random, double low, double high) {
  return low * std::pow(high / low, random.Uniform());
}

double Amplitude(double decibels) { return std::pow(10, decibels / 20); }

Samples WhiteNoise(size_t size, Random& random) {
  Samples noise(size);
  AddDither(random.Bits(), /*first_index=*/0, /*scale=*/1, noise);
  return noise;
}

/// A filter of up to two poles and two zeros, in the transposed second direct form.
class Biquad {
 public:
  /// Falls by 6 dB an octave from `pole` to `zero`, or rises if the zero is the lower. Frequencies
  /// are in radians a sample.
  static Biquad Shelf(double pole, double zero) {
    return {{1, -std::exp(-zero), 0}, {1, -std::exp(-pole), 0}};
  }

  static Biquad Peak(double center, double quality, double decibels) {
    const double width = std::sin(center) / (2 * quality);
    const double height = Amplitude(decibels / 2);
    const double middle = -2 * std::cos(center);
    return {{1 + width * height, middle, 1 - width * height},
            {1 + width / height, middle, 1 - width / height}};
  }

  double Step(double x) {
    const double y = b_[0] * x + state_[0];
    state_[0] = b_[1] * x + state_[1] - a_[1] * y;
    state_[1] = b_[2] * x - a_[2] * y;
    return y;
  }

 private:
  using Polynomial = std::array<double, 3>;

  Biquad(const Polynomial& b, const Polynomial& a)
      : b_{b[0] / a[0], b[1] / a[0], b[2] / a[0]}, a_{1, a[1] / a[0], a[2] / a[0]} {}

  Polynomial b_;
  Polynomial a_;
  std::array<double, 2> state_{};
};

/// Most sounds have more of the low frequencies, so the tilt is mostly downward.
Samples ColoredNoise(size_t size, double sample_rate, Random& random) {
  const auto frequency = [&](double low, double high) {
    return 2 * pi * std::min(LogUniform(random, low, high) / sample_rate, 0.45);
  };
  const auto peak = [&] {
    const double center = frequency(100, 7000);
    const double quality = LogUniform(random, 0.4, 4);
    return Biquad::Peak(center, quality, random.Uniform(-12, 15));
  };
  const double pole = frequency(100, 4000);
  Biquad tilt = Biquad::Shelf(pole, pole * LogUniform(random, 0.3, 60));
  std::array peaks = {peak(), peak(), peak()};
  Samples noise = WhiteNoise(size, random);
  for (float& x : noise) {
    x = static_cast<float>(peaks[2].Step(peaks[1].Step(peaks[0].Step(tilt.Step(x)))));
  }
  return noise;
}

/// Lets the level wander, in straight lines between random values.
void Modulate(double sample_rate, Random& random, Samples& sound) {
  const double period = sample_rate / LogUniform(random, 0.7, 12);
  const double depth = random.Uniform(6, 30);
  double level = Amplitude(-depth * random.Uniform());
  for (size_t t = 0; t < sound.size();) {
    const auto length = static_cast<size_t>(1 + period * random.Uniform(0.5, 1.5));
    const double slope =
        (Amplitude(-depth * random.Uniform()) - level) / static_cast<double>(length);
    for (const size_t end = std::min(t + length, sound.size()); t < end; ++t) {
      sound[t] *= static_cast<float>(level += slope);
    }
  }
}

/// Turns a steady sound into knocks, drops or crackles, which come at random and die away.
void Strike(double sample_rate, Random& random, Samples& sound) {
  const double period = sample_rate / LogUniform(random, 1, 20);
  const double decay = std::exp(-1 / (sample_rate * LogUniform(random, 0.003, 0.1)));
  constexpr double kFloor = 1e-4;  // Far above the denormal numbers, which are slow.
  double level = kFloor;
  for (size_t t = 0; t < sound.size(); level += Amplitude(random.Uniform(-15, 0))) {
    const auto gap = static_cast<size_t>(1 - period * std::log(1 - random.Uniform()));
    for (const size_t end = std::min(t + gap, sound.size()); t < end; ++t) {
      level = std::max(level * decay, kFloor);
      sound[t] *= static_cast<float>(level);
    }
  }
}

/// Harmonic tones that glide, one after another: the hum of a motor, a beep, a tune or a bird.
Samples Notes(size_t size, double sample_rate, Random& random) {
  const double pitch = LogUniform(random, 60, 4000);
  const double duration = sample_rate * LogUniform(random, 0.06, 3);
  const double brightness = random.Uniform(0, 0.8);
  Samples sound(size);
  for (size_t t = 0; t < size;) {
    const double length = 1 + duration * random.Uniform(0.5, 1.5);
    const double from = 2 * pi * std::min(pitch * LogUniform(random, 0.7, 1.4) / sample_rate, 0.4);
    const std::complex<double> glide = std::polar(1.0, from * random.Uniform(-0.2, 0.2) / length);
    const double level = Amplitude(random.Uniform(-20, 0));
    const double fade = std::min(length / 2, 0.01 * sample_rate);
    std::complex<double> turn = std::polar(1.0, from);
    std::complex<double> phase = 1;
    const size_t start = t;
    for (const size_t end = std::min(start + static_cast<size_t>(std::ceil(length)), size); t < end;
         ++t) {
      const auto age = static_cast<double>(t - start);
      phase *= turn *= glide;
      // The sum of brightness^(k - 1) sin(k phase) over all harmonics k.
      const double wave = phase.imag() / (1 + brightness * (brightness - 2 * phase.real()));
      sound[t] =
          static_cast<float>(wave * level * std::min({1.0, age / fade, (length - age) / fade}));
    }
  }
  return sound;
}

}  // namespace

Samples SyntheticNoise(size_t size, double sample_rate, Random random) {
  enum Foreground { kNone, kSwelling, kStruck, kNotes };
  Samples background = ColoredNoise(size, sample_rate, random);
  const int kind = random.Integer(kNone, kNotes);
  if (kind == kNone) return background;
  Samples foreground =
      kind == kNotes ? Notes(size, sample_rate, random) : ColoredNoise(size, sample_rate, random);
  if (kind == kSwelling) Modulate(sample_rate, random, foreground);
  if (kind == kStruck) Strike(sample_rate, random, foreground);
  AddNoise(foreground, /*snr=*/random.Uniform(-20, 5), background);
  return background;
}

Room Room::Draw(Random& random) {
  return {.rt60 = random.Uniform(0.15, 0.8), .direct_to_reverberant = random.Uniform(-3, 12)};
}

Samples SyntheticImpulseResponse(const Room& room, double sample_rate, Random random) {
  const auto gap = static_cast<ptrdiff_t>(1 + sample_rate * random.Uniform(0.002, 0.015));
  Samples response = WhiteNoise(static_cast<size_t>(1 + sample_rate * room.rt60), random);
  // Walls and air take more of the high frequencies.
  const double corner = 2 * pi * LogUniform(random, 1500, 8000) / sample_rate;
  Biquad absorption = Biquad::Shelf(corner, 4 * corner);
  const double decay = Amplitude(-60 / (sample_rate * room.rt60));
  double energy = 0;
  for (double level = 1; float& x : response) {
    x = static_cast<float>(absorption.Step(x) * (level *= decay));
    energy += x * x;
  }
  response.insert(response.begin(), gap, 0);
  response[0] = static_cast<float>(std::sqrt(energy) * Amplitude(room.direct_to_reverberant));
  return response;
}

}  // namespace ossicle
