#include "feat/change-point.h"

#include <algorithm>
#include <cmath>

namespace ossicle {
namespace {

constexpr int kStepsPerShift = 8;
constexpr int kFramesBefore = 2;

float ToEnergy(float level) { return std::pow(10.0F, level / 10); }
float ToLevel(float energy) { return 10 * std::log10(energy); }

}  // namespace

ChangePointLocator::ChangePointLocator(std::span<const float> window, int shift)
    : energy_before_{0}, shift_(shift) {
  for (const float weight : window) {
    energy_at_.push_back(weight * weight);
    energy_before_.push_back(energy_before_.back() + weight * weight);
  }
  energy_at_.push_back(0);
  const float total = energy_before_.back();
  for (float& energy : energy_before_) energy /= total;
}

double ChangePointLocator::frame_length() const { return (energy_before_.size() - 1.0) / shift_; }

double ChangePointLocator::Onset(const Matrix& levels, std::span<const float> sound,
                                 int frame) const {
  return frame + frame_length() - Distance(levels, sound, frame, -1);
}

double ChangePointLocator::Offset(const Matrix& levels, std::span<const float> sound,
                                  int frame) const {
  return frame + Distance(levels, sound, frame, 1);
}

double ChangePointLocator::Distance(const Matrix& levels, std::span<const float> sound, int frame,
                                    int direction) const {
  const int reach = static_cast<int>(std::ceil(frame_length())) + 2;
  std::vector<float> errors(reach * kStepsPerShift + 1);
  std::vector<float> track(kFramesBefore + reach + 2);
  for (int band = 0; band < levels.cols(); ++band) {
    for (int i = 0; i < std::ssize(track); ++i) {
      const int row = frame + direction * (i - kFramesBefore);
      track[i] = levels(std::clamp(row, 0, levels.rows() - 1), band);
    }
    for (int step = 0; step < std::ssize(errors); ++step) {
      errors[step] += FitError(track, sound[band], static_cast<double>(step) / kStepsPerShift);
    }
  }
  return static_cast<double>(std::ranges::min_element(errors) - errors.begin()) / kStepsPerShift;
}

float ChangePointLocator::FitError(std::span<const float> levels, float sound,
                                   double distance) const {
  // A frame that begins this near the splice holds next to nothing from before it.
  constexpr double kNegligibleOverlap = 0.3;
  // A click can explain any excess, so it is not free.
  constexpr float kClickPenalty = 0.2;

  const double splice = kFramesBefore + distance;
  const int first_clear = static_cast<int>(std::ceil(splice - kNegligibleOverlap));
  const auto sample = [&](int frame) {
    return std::min(static_cast<size_t>((splice - frame) * shift_), energy_at_.size() - 1);
  };
  const float before = ToEnergy(sound);
  const float after = ToEnergy(levels[first_clear]);
  const auto mixture = [&](int frame) {
    return std::lerp(after, before, energy_before_[sample(frame)]);
  };

  // The splice is a click too. It is measured in the frame whose window gives it most weight.
  int nearest = 0;
  for (int frame = 1; frame < first_clear; ++frame) {
    if (energy_at_[sample(frame)] > energy_at_[sample(nearest)]) nearest = frame;
  }
  const float weight = energy_at_[sample(nearest)];
  const float click =
      weight > 0 ? std::max(ToEnergy(levels[nearest]) - mixture(nearest), 0.0F) / weight : 0;

  float error = 0;
  for (int frame = 0; frame < first_clear; ++frame) {
    const float expected = ToLevel(mixture(frame) + click * energy_at_[sample(frame)]);
    error +=
        std::abs(levels[frame] - expected) + kClickPenalty * (expected - ToLevel(mixture(frame)));
  }
  // Every candidate must account for the same frames. Of those beyond, each resembles the next.
  for (int frame = first_clear; frame + 1 < std::ssize(levels); ++frame) {
    error += std::abs(levels[frame] - levels[frame + 1]);
  }
  return error;
}

}  // namespace ossicle
