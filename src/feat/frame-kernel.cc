#include "feat/frame-kernel.h"

#include <algorithm>
#include <limits>
#include <memory>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "feat/frame-kernel.cc"
#include <hwy/foreach_target.h>
// These are read once for each target, so they follow foreach_target.h.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ossicle::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int kMaxLanes = 16;
static_assert(kFramesPerBlock % kMaxLanes == 0);
using Floats = hn::CappedTag<float, kMaxLanes>;
using Integers = hn::RebindToSigned<Floats>;
using Words = hn::RebindToUnsigned<Floats>;
using Vec = hn::Vec<Floats>;

HWY_INLINE int Lanes() { return static_cast<int>(hn::Lanes(Floats())); }
HWY_INLINE Vec Splat(float value) { return hn::Set(Floats(), value); }

/// An array with an element for each frame in each place. A complex number takes two places.
struct LaneArray {
  float* data;

  HWY_INLINE Vec operator[](ptrdiff_t i) const { return hn::Load(Floats(), data + i * Lanes()); }
  HWY_INLINE void Put(ptrdiff_t i, Vec v) const { hn::Store(v, Floats(), data + i * Lanes()); }
  HWY_INLINE LaneArray From(ptrdiff_t i) const { return {data + i * Lanes()}; }

  /// Stores (re + i im) * root in places 0 and 1.
  HWY_INLINE void PutRotated(Vec re, Vec im, std::complex<float> root) const {
    const Vec c = Splat(root.real());
    const Vec s = Splat(root.imag());
    Put(0, hn::NegMulAdd(im, s, hn::Mul(re, c)));
    Put(1, hn::MulAdd(im, c, hn::Mul(re, s)));
  }
};

/// The samples of a block, folded into columns one frame shift long. A row then holds the same
/// sample of consecutive frames, and overlapping frames share the cost of transposing.
class SampleGrid {
 public:
  explicit SampleGrid(const FeatureOptions& options)
      : length_(options.FrameLength()),
        shift_(options.FrameShift()),
        width_(kFramesPerBlock + (length_ - 1) / shift_) {}

  size_t size() const { return static_cast<size_t>(width_) * shift_; }

  void Fill(const float* HWY_RESTRICT samples, int count, float* HWY_RESTRICT cells) const {
    const int total = (count - 1) * shift_ + length_;
    for (int row = 0; row < std::min(shift_, length_); ++row) {
      float* cell = cells + row * width_;
      for (int i = row; i < total; i += shift_) *cell++ = samples[i];
    }
  }

  /// Copies the frames that begin in the columns from `cells` on, and returns their means.
  Vec Extract(const float* cells, LaneArray frames) const {
    Vec total = Splat(0);
    for (int start = 0; start < length_; start += shift_, ++cells) {
      const int rows = std::min(shift_, length_ - start);
      const ptrdiff_t width = width_;
      Vec sum = Splat(0);
      for (int row = 0; row < rows; ++row) {
        const Vec sample = hn::LoadU(Floats(), cells + row * width);
        frames.Put(start + row, sample);
        sum = hn::Add(sum, sample);
      }
      total = hn::Add(total, sum);
    }
    return hn::Div(total, Splat(length_));
  }

 private:
  int length_;
  int shift_;
  int width_;
};

/// Subtracts `offset`, pre-emphasises, tapers and pads the frames. Returns their energies.
Vec ApplyWindow(const FramePlan& plan, Vec offset, LaneArray frames) {
  const int length = static_cast<int>(plan.window.size());
  const int padded_length = plan.fft.size;
  const float* window = plan.window.data();
  const bool raw_energy = plan.options.raw_energy;
  const Vec preemphasis = Splat(plan.options.preemphasize_signal ? 0 : plan.options.preemphasis);
  Vec energy = Splat(0);
  Vec previous = hn::Sub(frames[0], offset);
  for (int i = 0; i < length; ++i) {
    const Vec sample = hn::Sub(frames[i], offset);
    const Vec tapered = hn::Mul(hn::NegMulAdd(preemphasis, previous, sample), Splat(window[i]));
    frames.Put(i, tapered);
    const Vec measured = raw_energy ? sample : tapered;
    energy = hn::MulAdd(measured, measured, energy);
    previous = sample;
  }
  for (int i = length; i < padded_length; ++i) frames.Put(i, Splat(0));
  return energy;
}

// A pass of decimation in frequency splits each run of `span` complex points into `radix` runs.

void Radix4Pass(const FftPlan& fft, int span, LaneArray data) {
  const int size = fft.size;
  const int gap = span / 2;
  for (int j = 0; j < span / 4; ++j) {
    const int turn = j * (size / span);
    const std::complex<float> w1 = fft.roots[turn];
    const std::complex<float> w2 = fft.roots[2 * turn];
    const std::complex<float> w3 = fft.roots[3 * turn];
    for (int start = 2 * j; start < size; start += 2 * span) {
      const LaneArray a = data.From(start);
      const LaneArray b = a.From(gap);
      const LaneArray c = b.From(gap);
      const LaneArray d = c.From(gap);
      const Vec ac_re = hn::Add(a[0], c[0]), ac_im = hn::Add(a[1], c[1]);
      const Vec bd_re = hn::Add(b[0], d[0]), bd_im = hn::Add(b[1], d[1]);
      const Vec a_c_re = hn::Sub(a[0], c[0]), a_c_im = hn::Sub(a[1], c[1]);
      const Vec b_d_re = hn::Sub(b[0], d[0]), b_d_im = hn::Sub(b[1], d[1]);
      a.Put(0, hn::Add(ac_re, bd_re));
      a.Put(1, hn::Add(ac_im, bd_im));
      b.PutRotated(hn::Add(a_c_re, b_d_im), hn::Sub(a_c_im, b_d_re), w1);
      c.PutRotated(hn::Sub(ac_re, bd_re), hn::Sub(ac_im, bd_im), w2);
      d.PutRotated(hn::Sub(a_c_re, b_d_im), hn::Add(a_c_im, b_d_re), w3);
    }
  }
}

/// `spare` has room for `radix` complex points.
void AnyRadixPass(const FftPlan& fft, int radix, int span, LaneArray data, LaneArray spare) {
  const int size = fft.size;
  const int gap = 2 * span / radix;
  for (int j = 0; j < span / radix; ++j) {
    for (int start = 2 * j; start < size; start += 2 * span) {
      for (int n = 0; n < radix; ++n) {
        spare.Put(2 * n, data[start + n * gap]);
        spare.Put(2 * n + 1, data[start + n * gap + 1]);
      }
      for (int k = 0; k < radix; ++k) {
        const int step = k * (size / radix);
        Vec re = spare[0];
        Vec im = spare[1];
        for (int n = 1, turn = step; n < radix; ++n, turn += step) {
          if (turn >= size) turn -= size;
          const Vec c = Splat(fft.roots[turn].real());
          const Vec s = Splat(fft.roots[turn].imag());
          re = hn::NegMulAdd(spare[2 * n + 1], s, hn::MulAdd(spare[2 * n], c, re));
          im = hn::MulAdd(spare[2 * n + 1], c, hn::MulAdd(spare[2 * n], s, im));
        }
        data.From(start + k * gap).PutRotated(re, im, fft.roots[j * k * (size / span)]);
      }
    }
  }
}

/// Destroys `frames`. `bins` has room for fft.size + 2 places, and gets fft.size / 2 + 1 powers, or
/// as many complex numbers.
template <bool kComplex>
void Spectrum(const FftPlan& fft, LaneArray frames, LaneArray bins) {
  const int points = fft.size / 2;
  int span = points;
  for (const int radix : fft.radices) {
    radix == 4 ? Radix4Pass(fft, span, frames) : AnyRadixPass(fft, radix, span, frames, bins);
    span /= radix;
  }

  // Even samples were the real parts and odd ones the imaginary. Bins k and points - k together
  // give the spectra of both, and from those the spectrum of the whole.
  const Vec scale = Splat(kComplex ? 0.5F : 0.25F);
  for (int k = 0; k <= points / 2; ++k) {
    const LaneArray z = frames.From(2 * fft.positions[k]);
    const LaneArray mirror = frames.From(2 * fft.positions[k == 0 ? 0 : points - k]);
    const Vec even_re = hn::Add(z[0], mirror[0]), even_im = hn::Sub(z[1], mirror[1]);
    const Vec odd_re = hn::Add(z[1], mirror[1]), odd_im = hn::Sub(mirror[0], z[0]);
    const Vec c = Splat(fft.roots[k].real());
    const Vec s = Splat(fft.roots[k].imag());
    const Vec turned_re = hn::NegMulAdd(odd_im, s, hn::Mul(odd_re, c));
    const Vec turned_im = hn::MulAdd(odd_im, c, hn::Mul(odd_re, s));
    const Vec sum_re = hn::Add(even_re, turned_re), sum_im = hn::Add(even_im, turned_im);
    const Vec rest_re = hn::Sub(even_re, turned_re), rest_im = hn::Sub(even_im, turned_im);
    if constexpr (kComplex) {
      bins.Put(2 * (points - k), hn::Mul(scale, rest_re));
      bins.Put(2 * (points - k) + 1, hn::Neg(hn::Mul(scale, rest_im)));
      bins.Put(2 * k, hn::Mul(scale, sum_re));
      bins.Put(2 * k + 1, hn::Mul(scale, sum_im));
    } else {
      bins.Put(points - k, hn::Mul(scale, hn::MulAdd(rest_re, rest_re, hn::Mul(rest_im, rest_im))));
      bins.Put(k, hn::Mul(scale, hn::MulAdd(sum_re, sum_re, hn::Mul(sum_im, sum_im))));
    }
  }
}

void Multiply(const BandedMatrix& matrix, LaneArray input, LaneArray output) {
  int row = 0;
  for (const Band& band : matrix) {
    Vec sum = Splat(0);
    int col = band.first;
    for (const float weight : band.weights) sum = hn::MulAdd(Splat(weight), input[col++], sum);
    output.Put(row++, sum);
  }
}

HWY_INLINE Vec FlooredLog(Vec x, float floor = 0) {
  floor = std::max(floor, std::numeric_limits<float>::epsilon());
  return hn::Log(Floats(), hn::Max(x, Splat(floor)));
}

/// Turns raw frames into features, which it leaves in `frames` or in `spare`, the energy or zeroth
/// cepstrum first.
LaneArray Analyse(const FramePlan& plan, Vec means, LaneArray frames, LaneArray spare) {
  const FeatureOptions& options = plan.options;
  const Vec energy = ApplyWindow(plan, options.remove_dc_offset ? means : Splat(0), frames);
  if (options.raw_fft) {
    Spectrum</*kComplex=*/true>(plan.fft, frames, spare);
    spare.Put(1, spare[plan.fft.size]);  // The first and last bins are real, and share a pair.
    return spare;
  }
  Spectrum</*kComplex=*/false>(plan.fft, frames, spare);
  if (options.kind == FeatureKind::kSpectrogram) {
    for (int k = 1, dim = options.Dim(); k < dim; ++k) spare.Put(k, FlooredLog(spare[k]));
    spare.Put(0, FlooredLog(energy, options.energy_floor));
    return spare;
  }
  if (!options.use_power) {
    for (int k = 0; k < plan.fft.size / 2; ++k) spare.Put(k, hn::Sqrt(spare[k]));
  }
  const LaneArray filters = frames.From(1);
  Multiply(plan.mel, spare, filters);
  if (options.use_log_fbank && options.log_offset != 0) {
    for (int i = 0; i < options.num_mel_bins; ++i) {
      filters.Put(i, hn::Log(Floats(), hn::Add(filters[i], Splat(options.log_offset))));
    }
  } else if (options.use_log_fbank) {
    for (int i = 0; i < options.num_mel_bins; ++i) filters.Put(i, FlooredLog(filters[i]));
  }

  LaneArray features = options.use_energy ? frames : filters;
  if (options.kind == FeatureKind::kMfcc) {
    Multiply(plan.cepstra, filters, spare);
    features = spare;
  }
  if (options.use_energy) features.Put(0, FlooredLog(energy, options.energy_floor));
  return features;
}

void ComputeFramesForTarget(const FramePlan& plan, const float* samples, int count,
                            std::vector<float>& scratch, std::vector<float>& rows) {
  const FeatureOptions& options = plan.options;
  const SampleGrid grid(options);
  const int places = std::max(plan.fft.size, options.num_mel_bins) + 2;
  scratch.resize(kMaxLanes * (1 + 2 * places) + grid.size());
  void* aligned = scratch.data();
  size_t room = scratch.size() * sizeof(float);
  const LaneArray frames{
      static_cast<float*>(std::align(kMaxLanes * sizeof(float), 1, aligned, room))};
  const LaneArray spare = frames.From(places);
  float* cells = spare.From(places).data;
  grid.Fill(samples, count, cells);

  const int dim = options.SpectralDim();
  const bool first_goes_last =
      options.htk_compat && (options.use_energy || options.kind == FeatureKind::kMfcc);
  rows.resize(rows.size() + count * dim);
  float* row = rows.data() + rows.size() - count * dim;
  for (int first = 0; first < count; first += Lanes()) {
    const LaneArray features = Analyse(plan, grid.Extract(cells + first, frames), frames, spare);
    if (first_goes_last) features.Put(dim, features[0]);
    const float* columns = features.From(first_goes_last ? 1 : 0).data;
    for (int lane = 0; lane < std::min(Lanes(), count - first); ++lane) {
      for (int col = 0; col < dim; ++col) *row++ = columns[col * Lanes() + lane];
    }
  }
}

/// MurmurHash3's finaliser, of x xor key.
HWY_INLINE hn::Vec<Words> Hash(hn::Vec<Words> x, uint32_t key) {
  x = hn::Xor(x, hn::Set(Words(), key));
  x = hn::Mul(hn::Xor(x, hn::ShiftRight<16>(x)), hn::Set(Words(), 0x85EBCA6B));
  x = hn::Mul(hn::Xor(x, hn::ShiftRight<13>(x)), hn::Set(Words(), 0xC2B2AE35));
  return hn::Xor(x, hn::ShiftRight<16>(x));
}

/// In (0, 1).
HWY_INLINE Vec ToUniform(hn::Vec<Words> bits) {
  const Vec whole = hn::ConvertTo(Floats(), hn::BitCast(Integers(), hn::ShiftRight<9>(bits)));
  return hn::MulAdd(whole, Splat(0x1p-23F), Splat(0x1p-24F));
}

void AddDitherForTarget(uint64_t key, int64_t first_index, float scale, std::span<float> samples) {
  // Each step is a short loop of its own, so that the processor overlaps the long dependency chains
  // of neighbouring vectors.
  constexpr int kBatch = 256;
  HWY_ALIGN float radii[kBatch];
  HWY_ALIGN float angles[kBatch];
  const LaneArray radius{radii};
  const LaneArray angle{angles};
  const int vectors = kBatch / Lanes();
  for (size_t start = 0; start < samples.size(); start += kBatch) {
    auto index = hn::Iota(Words(), static_cast<uint32_t>(first_index + start));
    for (int i = 0; i < vectors; ++i, index = hn::Add(index, hn::Set(Words(), Lanes()))) {
      const auto bits = Hash(Hash(index, static_cast<uint32_t>(key)), key >> 32);
      radius.Put(i, ToUniform(bits));
      angle.Put(i, hn::Mul(ToUniform(Hash(bits, 1)), Splat(std::numbers::pi_v<float>)));
    }
    // The transform of Box and Muller.
    for (int i = 0; i < vectors; ++i) {
      radius.Put(i, hn::Sqrt(hn::Mul(Splat(-2), hn::Log(Floats(), radius[i]))));
    }
    for (int i = 0; i < vectors; ++i) {
      radius.Put(i, hn::Mul(hn::Mul(radius[i], Splat(scale)), hn::Cos(Floats(), angle[i])));
    }
    const size_t count = std::min<size_t>(kBatch, samples.size() - start);
    for (size_t i = 0; i < count; ++i) samples[start + i] += radii[i];
  }
}

}  // namespace
}  // namespace ossicle::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ossicle {

HWY_EXPORT(ComputeFramesForTarget);
HWY_EXPORT(AddDitherForTarget);

void ComputeFrames(const FramePlan& plan, const float* samples, int count,
                   std::vector<float>& scratch, std::vector<float>& rows) {
  HWY_DYNAMIC_DISPATCH(ComputeFramesForTarget)(plan, samples, count, scratch, rows);
}

void AddDither(uint64_t key, int64_t first_index, float scale, std::span<float> samples) {
  HWY_DYNAMIC_DISPATCH(AddDitherForTarget)(key, first_index, scale, samples);
}

}  // namespace ossicle
#endif
