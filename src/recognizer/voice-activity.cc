#include "recognizer/voice-activity.h"

#include <algorithm>
#include <cmath>

namespace ossicle {
namespace {

// Seconds. The floor's is as long as a PauseDetector lets a sound be held, so that a hum that
// starts is soon the background.
constexpr double kPeakMemory = 4;
constexpr double kFloorMemory = 1.5;
constexpr double kDetectorContext = 4;

// A step is quiet if it is far below the peak, as a breath is, or near the floor.
constexpr float kFarBelow = 22;
constexpr float kNearFloor = 2;
constexpr float kNearFloorShare = 0.35F;

// It is faint if it is no further above the floor than a crowd's murmur swells.
constexpr float kSwell = 18;
constexpr float kSwellShare = 0.7F;

}  // namespace

VoiceActivity::VoiceActivity(const FeatureOptions& features, bool find_pauses)
    : analysis_(features),
      detector_(find_pauses ? PauseDetector(analysis_.options()) : PauseDetector()),
      rows_(analysis_.options().Dim()) {}

int64_t VoiceActivity::Steps(double seconds) const {
  return std::llround(1000 * seconds / analysis_.options().FrameShiftMs());
}

void VoiceActivity::Append(const Matrix& rows) {
  rows_.Append(rows);
  for (const float level : analysis_.Levels(rows)) coming_levels_.push_back(level);
}

VoiceActivity::Loudness VoiceActivity::Advance() {
  const float level = coming_levels_.front();
  coming_levels_.pop_front();
  smooth_level_ = now_++ == 0 ? level : (smooth_level_ + level) / 2;
  if (std::ssize(recent_levels_) > Steps(kPeakMemory)) recent_levels_.erase(recent_levels_.begin());
  recent_levels_.push_back(smooth_level_);

  const auto floor_steps = std::min<size_t>(recent_levels_.size(), 1 + Steps(kFloorMemory));
  const float floor = std::ranges::min(std::span(recent_levels_).last(floor_steps));
  const float peak = std::ranges::max(recent_levels_);
  const float near_floor = floor + std::max(kNearFloor, kNearFloorShare * (peak - floor));
  if (smooth_level_ <= std::max(peak - kFarBelow, near_floor)) return Loudness::kQuiet;
  const float swell = floor + std::min(kSwell, kSwellShare * (peak - floor));
  return smooth_level_ < swell ? Loudness::kFaint : Loudness::kLoud;
}

std::vector<VoiceActivity::Run> VoiceActivity::FindSpeech(int64_t first, int64_t bridge) const {
  const int64_t origin = std::max<int64_t>(0, first - Steps(kDetectorContext));
  std::vector<Run> runs;
  if (first >= now_) return runs;
  for (const int row : detector_.SpeechFrames(rows_.Slice(origin, now_))) {
    const int64_t step = origin + row;
    if (step < first) continue;
    if (runs.empty() || step - runs.back().end > bridge) runs.push_back({step, step});
    runs.back().end = step + 1;
  }
  return runs;
}

void VoiceActivity::ForgetBefore(int64_t step) {
  rows_.ForgetBefore(step - Steps(kDetectorContext));
}

}  // namespace ossicle
