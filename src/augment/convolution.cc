#include "augment/convolution.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <mutex>
#include <numbers>

// Overlap-add, by a complex FFT. A product of spectra does not need them in order, so the forward
// transform leaves them bit-reversed and the inverse takes them so. A real response filters the
// real and the imaginary part each alone, so one transform serves two blocks of the signal.

namespace ossicle {
namespace {

struct ComplexArray {
  explicit ComplexArray(size_t size = 0) : re(size), im(size) {}

  std::vector<float> re;
  std::vector<float> im;
};

/// exp(-pi i k / half), for k below `half`, which is a power of two.
const ComplexArray& Twiddles(size_t half) {
  static std::array<std::once_flag, 64> computed;
  static std::array<ComplexArray, 64> tables;
  const int level = std::countr_zero(half);
  std::call_once(computed[level], [&] {
    tables[level] = ComplexArray(half);
    for (size_t k = 0; k < half; ++k) {
      const double angle = -std::numbers::pi * static_cast<double>(k) / static_cast<double>(half);
      tables[level].re[k] = static_cast<float>(std::cos(angle));
      tables[level].im[k] = static_cast<float>(std::sin(angle));
    }
  });
  return tables[level];
}

enum class Direction { kForward, kInverse };

template <Direction kDirection>
void Butterflies(float* __restrict a_re, float* __restrict a_im, float* __restrict b_re,
                 float* __restrict b_im, const float* w_re, const float* w_im, size_t count) {
  for (size_t k = 0; k < count; ++k) {
    if constexpr (kDirection == Direction::kForward) {
      const float re = a_re[k] - b_re[k];
      const float im = a_im[k] - b_im[k];
      a_re[k] += b_re[k];
      a_im[k] += b_im[k];
      b_re[k] = re * w_re[k] - im * w_im[k];
      b_im[k] = re * w_im[k] + im * w_re[k];
    } else {
      const float re = b_re[k] * w_re[k] + b_im[k] * w_im[k];
      const float im = b_im[k] * w_re[k] - b_re[k] * w_im[k];
      b_re[k] = a_re[k] - re;
      b_im[k] = a_im[k] - im;
      a_re[k] += re;
      a_im[k] += im;
    }
  }
}

/// The inverse is not divided by the size.
template <Direction kDirection>
void Transform(ComplexArray& data) {
  const size_t size = data.re.size();
  for (size_t step = 1; step < size; step *= 2) {
    const size_t half = kDirection == Direction::kForward ? size / 2 / step : step;
    const ComplexArray& w = Twiddles(half);
    for (size_t a = 0; a < size; a += 2 * half) {
      Butterflies<kDirection>(&data.re[a], &data.im[a], &data.re[a + half], &data.im[a + half],
                              w.re.data(), w.im.data(), half);
    }
  }
}

void Multiply(const ComplexArray& factor, ComplexArray& data) {
  for (size_t k = 0; k < data.re.size(); ++k) {
    const float re = data.re[k];
    data.re[k] = re * factor.re[k] - data.im[k] * factor.im[k];
    data.im[k] = re * factor.im[k] + data.im[k] * factor.re[k];
  }
}

/// Fills `part` with up to `count` samples from `first` on, and then zeros.
void Load(std::span<const float> signal, size_t first, size_t count, std::vector<float>& part) {
  signal = signal.subspan(std::min(first, signal.size()));
  const auto end =
      std::ranges::copy(signal.first(std::min(count, signal.size())), part.begin()).out;
  std::fill(end, part.end(), 0.0F);
}

/// Adds part[i] to result[first + i], where there is such a sample.
void Add(std::span<const float> part, ptrdiff_t first, Samples& result) {
  const ptrdiff_t end = std::min(std::ssize(part), std::ssize(result) - first);
  for (ptrdiff_t i = std::max<ptrdiff_t>(0, -first); i < end; ++i) result[first + i] += part[i];
}

}  // namespace

Samples Convolve(std::span<const float> signal, std::span<const float> response, int delay) {
  Samples result(signal.size());
  if (signal.empty() || response.empty()) return result;
  const size_t size = std::bit_ceil(response.size() + std::min(response.size(), signal.size()));
  const size_t block = size - response.size() + 1;

  ComplexArray filter(size);
  std::ranges::transform(response, filter.re.begin(),
                         [&](float tap) { return tap / static_cast<float>(size); });
  Transform<Direction::kForward>(filter);

  ComplexArray pair(size);
  for (size_t first = 0; first < signal.size(); first += 2 * block) {
    Load(signal, first, block, pair.re);
    Load(signal, first + block, block, pair.im);
    Transform<Direction::kForward>(pair);
    Multiply(filter, pair);
    Transform<Direction::kInverse>(pair);
    Add(pair.re, static_cast<ptrdiff_t>(first) - delay, result);
    Add(pair.im, static_cast<ptrdiff_t>(first + block) - delay, result);
  }
  return result;
}

}  // namespace ossicle
