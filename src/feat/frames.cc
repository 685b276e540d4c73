#include "feat/frames.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "base/options.h"
#include "io/matrix-codec.h"

namespace ossicle {
namespace {

/// A matrix whose row r is `width` frames side by side, the k-th being frame `source(r, k)`.
template <typename Source>
Matrix Gather(const Matrix& feats, int64_t rows, int64_t width, Source source) {
  if (rows == 0 || feats.empty()) return {0, static_cast<int>(width * feats.cols())};
  if (static_cast<double>(rows) * width * feats.cols() > kLargestMatrix) {
    throw Error("{} x {} numbers are too many for one matrix.", rows, width * feats.cols());
  }
  std::vector<float> values;
  values.reserve(rows * width * feats.cols());
  for (int row = 0; row < rows; ++row) {
    for (int k = 0; k < width; ++k) {
      const std::span<const float> frame = feats.Row(source(row, k));
      values.insert(values.end(), frame.begin(), frame.end());
    }
  }
  return {static_cast<int>(rows), static_cast<int>(width * feats.cols()), std::move(values)};
}

}  // namespace

int FindBadFrame(const Matrix& feats) {
  const auto bad = std::ranges::find_if(feats.values(), [](float x) { return !std::isfinite(x); });
  if (bad == feats.values().end()) return -1;
  return static_cast<int>((bad - feats.values().begin()) / feats.cols());
}

void RequireFinite(const Matrix& feats) {
  if (const int frame = FindBadFrame(feats); frame >= 0) {
    throw Skip("not finite", "frame {} of its features holds NaN or infinity. Compute them again.",
               frame);
  }
}

Matrix SelectFrames(const Matrix& feats, std::span<const int> frames) {
  Matrix selected(static_cast<int>(frames.size()), feats.cols());
  for (int row = 0; row < selected.rows(); ++row) {
    std::ranges::copy(feats.Row(frames[row]), selected.Row(row).begin());
  }
  return selected;
}

Matrix SelectFrames(const Matrix& feats, FrameRange range) {
  const auto width = static_cast<size_t>(feats.cols());
  const std::span<const float> values =
      feats.values().subspan(range.begin * width, range.size() * width);
  return {range.size(), feats.cols(), {values.begin(), values.end()}};
}

Matrix SpliceFrames(const Matrix& feats, int left, int right) {
  RequireAtLeast("the left context", left, 0);
  RequireAtLeast("the right context", right, 0);
  return Gather(feats, feats.rows(), int64_t{left} + 1 + right,
                [&](int row, int k) { return std::clamp(row + k - left, 0, feats.rows() - 1); });
}

Matrix SubsampleFrames(const Matrix& feats, int n, int offset) {
  RequireAtLeast("the subsampling factor", n, 1);
  RequireAtLeast("the subsampling offset", offset, 0);
  const int rows = offset < feats.rows() ? (feats.rows() - offset - 1) / n + 1 : 0;
  return Gather(feats, rows, 1, [&](int row, int) { return offset + row * n; });
}

Matrix RepeatFrames(const Matrix& feats, int times) {
  RequireAtLeast("the number of repeats", times, 1);
  return Gather(feats, int64_t{feats.rows()} * times, 1, [&](int row, int) { return row / times; });
}

}  // namespace ossicle
