#include "feat/pauses.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <numeric>
#include <optional>

#include "base/text.h"
#include "feat/band-levels.h"
#include "feat/change-point.h"
#include "feat/feature-config.h"
#include "feat/frame-plan.h"
#include "feat/music-detector.h"
#include "feat/stationarity.h"
#include "io/specifier.h"

namespace ossicle {
namespace {

constexpr double kMinPause = 0.35;  // Seconds, as are the next five.
constexpr double kMinDigitalSilence = 0.3;
constexpr double kBackgroundKept = 0.3;
constexpr double kNeighbourhood = 3;
constexpr double kMaxHeldSound = 1.5;
constexpr double kMinWord = 0.06;

constexpr float kAudible = 5;  // Decibels, as are the next three.
constexpr float kNearlyAsLoud = 12;
constexpr float kLikeBackground = 3;
constexpr float kBelowBackground = 2.5;

// The frames beside a stationary sound may overlap it.
constexpr int kOverlapping = 3;

std::vector<int> AllFrames(int count) {
  std::vector<int> frames(count);
  std::iota(frames.begin(), frames.end(), 0);
  return frames;
}

/// Removes the entries at the positions that `cuts` cover.
void Remove(std::span<const FrameRange> cuts, std::vector<int>* frames) {
  for (const FrameRange& cut : cuts) {
    for (int i = std::max(cut.begin, 0); i < std::min<int>(cut.end, frames->size()); ++i) {
      (*frames)[i] = -1;
    }
  }
  std::erase(*frames, -1);
}

/// The frames that are clear of all the stationary sounds.
std::vector<int> NonStationaryFrames(int count, std::vector<FrameRange> sounds) {
  for (FrameRange& sound : sounds) sound = {sound.begin - kOverlapping, sound.end + kOverlapping};
  std::vector<int> frames = AllFrames(count);
  Remove(sounds, &frames);
  return frames;
}

std::span<const int> FramesNear(std::span<const int> frames, FrameRange range, int distance) {
  return {std::ranges::lower_bound(frames, range.begin - distance),
          std::ranges::lower_bound(frames, range.end + distance)};
}

std::vector<float> SmoothLevels(const Matrix& levels, int frame) {
  return MeanLevels(levels, {std::max(frame - 1, 0), std::min(frame + 2, levels.rows())});
}

/// The lowest band is left out, since hum lies there.
float Loudness(std::span<const float> levels) {
  return std::ranges::max(levels.subspan(levels.size() > 1 ? 1 : 0));
}

/// Whether a sound is nearly as loud as any of the frames around it, and far louder than some.
bool IsProminent(const Matrix& levels, FrameRange sound, std::span<const int> around) {
  const float own = Loudness(MeanLevels(levels, sound));
  const auto excess = [&](int frame) { return Loudness(levels.Row(frame)) - own; };
  return std::ranges::all_of(around, [&](int frame) { return excess(frame) < kNearlyAsLoud; }) &&
         std::ranges::any_of(around, [&](int frame) { return excess(frame) < -kNearlyAsLoud; });
}

/// Whether a stationary sound goes on beneath the speech around it: that then comes down to its
/// levels at times, and never goes below them.
bool IsBackground(const Matrix& levels, std::span<const float> sound, std::span<const int> speech) {
  bool is_reached = false;
  for (const int frame : speech) {
    std::vector<float> smooth = SmoothLevels(levels, frame);
    is_reached = is_reached || LevelDistance(smooth, sound) < kLikeBackground * kLikeBackground;
    std::ranges::transform(smooth, sound, smooth.begin(), std::ranges::min);
    if (LevelDistance(smooth, sound) > kBelowBackground * kBelowBackground) return false;
  }
  return is_reached;
}

int CountAudible(const Matrix& levels, FrameRange range, std::span<const float> background) {
  int count = 0;
  for (int frame = range.begin; frame < range.end; ++frame) {
    // A lone frame of noise can stand out, so two in a row must.
    const int next = std::min(frame + 1, levels.rows() - 1);
    for (int band = 0; band < levels.cols(); ++band) {
      if (std::min(levels(frame, band), levels(next, band)) < background[band] + kAudible) continue;
      ++count;
      break;
    }
  }
  return count;
}

/// The frame near `guess` after which, going in `direction`, the levels change most.
int FrameBeforeChange(const Matrix& levels, int guess, int direction) {
  const auto inside = [&](int frame) { return std::clamp(frame, 0, levels.rows() - 1); };
  const auto change = [&](int frame) {
    return LevelDistance(levels.Row(inside(frame)),
                         levels.Row(inside(frame + direction * kOverlapping)));
  };
  constexpr int kReach = 3 * MusicDetector::kStride;
  std::array<int, 2 * kReach + 1> frames;
  std::iota(frames.begin(), frames.end(), guess - kReach);
  return inside(std::ranges::max(frames, {}, change) - direction);
}

/// Stationary sounds with nothing but clicks between them.
struct Pause {
  FrameRange first;
  FrameRange last;
};

}  // namespace

class PauseDetector::Impl {
 public:
  explicit Impl(const FeatureOptions& options)
      : band_levels_(options),
        music_(options),
        change_points_(FramePlan(options).window, options.FrameShift()),
        frames_per_second_(options.sample_frequency / options.FrameShift()),
        spectral_dim_(options.SpectralDim()) {}

  std::vector<int> SpeechFrames(const Matrix& features) const;

  int Frames(double seconds) const {
    return std::max(1, static_cast<int>(std::lround(seconds * frames_per_second_)));
  }

 private:
  std::vector<FrameRange> DigitalSilences(const Matrix& features) const;
  std::vector<FrameRange> StationaryPauses(const Matrix& levels) const;
  std::vector<FrameRange> Music(const Matrix& features, const Matrix& levels) const;
  std::vector<Pause> JoinAcrossClicks(const Matrix& levels,
                                      std::span<const FrameRange> sounds) const;
  FrameRange PartToCut(const Matrix& levels, const Pause& pause,
                       std::span<const int> non_stationary) const;

  /// What to cut for the frames around a splice to be those of a recording without the insertion.
  /// Its times are in shifts, and are absent at the ends of the recording.
  FrameRange InsertedFrames(std::optional<double> onset, std::optional<double> offset,
                            int frames) const;

  BandLevels band_levels_;
  MusicDetector music_;
  ChangePointLocator change_points_;
  double frames_per_second_;
  int spectral_dim_;
};

std::vector<int> PauseDetector::Impl::SpeechFrames(const Matrix& features) const {
  std::vector<int> frames = AllFrames(features.rows());
  if (features.cols() != band_levels_.dim()) return frames;
  const Matrix levels = band_levels_(features);
  if (!std::ranges::all_of(levels.values(), [](float x) { return std::isfinite(x); }))
    return frames;

  Remove(DigitalSilences(features), &frames);
  // Cutting out an insertion can join two short silences into a pause, which the second pass finds.
  for (int pass = 0; pass < 2; ++pass) {
    const size_t before = frames.size();
    Remove(StationaryPauses(SelectFrames(levels, frames)), &frames);
    if (frames.size() == before) break;
  }
  Remove(Music(SelectFrames(features, frames), SelectFrames(levels, frames)), &frames);
  if (std::ssize(frames) < std::min(features.rows(), Frames(kMinWord))) frames.clear();
  return frames;
}

std::vector<FrameRange> PauseDetector::Impl::DigitalSilences(const Matrix& features) const {
  // Its frames are all the same, and are those that have it in their middle shifts.
  const double span = std::floor(change_points_.frame_length());
  const double middle = change_points_.frame_length() / 2;
  const auto spectrum = [&](int frame) { return features.Row(frame).first(spectral_dim_); };
  std::vector<FrameRange> cuts;
  for (FrameRange run; run.begin < features.rows(); run.begin = run.end) {
    run.end = run.begin + 1;
    while (run.end < features.rows() &&
           std::ranges::equal(spectrum(run.end), spectrum(run.begin))) {
      ++run.end;
    }
    if (run.size() < Frames(kMinDigitalSilence)) continue;
    std::optional<double> onset;
    std::optional<double> offset;
    if (run.begin > 0) onset = run.begin + middle - (span + 1) / 2;
    if (run.end < features.rows()) offset = run.end - 1 + middle + (span + 1) / 2;
    cuts.push_back(InsertedFrames(onset, offset, features.rows()));
  }
  return cuts;
}

std::vector<FrameRange> PauseDetector::Impl::StationaryPauses(const Matrix& levels) const {
  const std::vector<FrameRange> sounds = FindStationarySegments(levels, Frames(kMinPause));
  if (sounds.empty()) return {};
  const std::vector<int> non_stationary = NonStationaryFrames(levels.rows(), sounds);

  std::vector<FrameRange> cuts;
  for (const Pause& pause : JoinAcrossClicks(levels, sounds)) {
    const FrameRange whole{pause.first.begin, pause.last.end};
    if (whole.size() <= Frames(kMaxHeldSound) &&
        IsProminent(levels, whole, FramesNear(non_stationary, whole, Frames(kNeighbourhood)))) {
      continue;  // It may be a drawn-out vowel or hiss.
    }
    cuts.push_back(PartToCut(levels, pause, non_stationary));
  }
  return cuts;
}

std::vector<FrameRange> PauseDetector::Impl::Music(const Matrix& features,
                                                   const Matrix& levels) const {
  std::vector<FrameRange> cuts;
  for (const FrameRange& music : music_.Find(features)) {
    std::optional<double> onset;
    std::optional<double> offset;
    if (music.begin > 0) {
      const int frame = FrameBeforeChange(levels, music.begin, -1);
      onset = change_points_.Onset(levels, levels.Row(frame), frame);
    }
    if (music.end < levels.rows()) {
      const int frame = FrameBeforeChange(levels, music.end - 1, 1);
      offset = change_points_.Offset(levels, levels.Row(frame), frame);
    }
    cuts.push_back(InsertedFrames(onset, offset, levels.rows()));
  }
  return cuts;
}

std::vector<Pause> PauseDetector::Impl::JoinAcrossClicks(const Matrix& levels,
                                                         std::span<const FrameRange> sounds) const {
  const auto has_speech = [&](FrameRange range, FrameRange sound) {
    return CountAudible(levels, range, MeanLevels(levels, sound)) >= Frames(kMinWord);
  };
  std::vector<Pause> pauses;
  for (const FrameRange& sound : sounds) {
    if (!pauses.empty()) {
      const FrameRange between{pauses.back().last.end, sound.begin};
      if (!has_speech(between, pauses.back().last) && !has_speech(between, sound)) {
        pauses.back().last = sound;
        continue;
      }
    }
    pauses.push_back({sound, sound});
  }
  if (pauses.empty()) return pauses;
  FrameRange& first = pauses.front().first;
  FrameRange& last = pauses.back().last;
  if (!has_speech({0, first.begin}, first)) first.begin = 0;
  if (!has_speech({last.end, levels.rows()}, last)) last.end = levels.rows();
  return pauses;
}

FrameRange PauseDetector::Impl::PartToCut(const Matrix& levels, const Pause& pause,
                                          std::span<const int> non_stationary) const {
  const int begin = pause.first.begin;
  const int end = pause.last.end;
  const int sample = Frames(kMinPause);
  const FrameRange head{begin, std::min(pause.first.end, begin + sample)};
  const FrameRange tail{std::max(pause.last.begin, end - sample), end};
  const auto is_background = [&](FrameRange range) {
    return IsBackground(levels, MeanLevels(levels, range),
                        FramesNear(non_stationary, range, Frames(kNeighbourhood)));
  };
  const bool follows_speech = begin > 0;
  const bool precedes_speech = end < levels.rows();
  const bool keep_head = follows_speech && is_background(head);
  const bool keep_tail = precedes_speech && is_background(tail);

  std::optional<double> onset;
  std::optional<double> offset;
  if (follows_speech) onset = change_points_.Onset(levels, MeanLevels(levels, head), begin);
  if (precedes_speech) offset = change_points_.Offset(levels, MeanLevels(levels, tail), end - 1);
  FrameRange cut = InsertedFrames(onset, offset, levels.rows());
  // Networks have learnt with some background around speech, and faint sounds may hide in it.
  if (keep_head) cut.begin = std::min(begin + Frames(kBackgroundKept), pause.first.end);
  if (keep_tail) cut.end = std::max(end - Frames(kBackgroundKept), pause.last.begin);
  return cut;
}

FrameRange PauseDetector::Impl::InsertedFrames(std::optional<double> onset,
                                               std::optional<double> offset, int frames) const {
  // To be a frame out changes which frames subsampling takes, and with that some words.
  const double length = change_points_.frame_length();
  if (!onset) return {0, offset ? static_cast<int>(std::lround(*offset)) : frames};
  if (!offset) return {static_cast<int>(std::lround(*onset - length + 0.75)), frames};
  const int begin = static_cast<int>(std::lround(*onset - length / 2 + 0.5));
  return {begin, begin + static_cast<int>(std::lround(*offset - *onset))};
}

PauseDetector::PauseDetector(const FeatureOptions& options)
    : impl_(options.raw_fft || options.kind == FeatureKind::kWaveform
                ? nullptr
                : std::make_shared<Impl>(options)) {}

PauseDetector PauseDetector::For(const std::string& feature_config) {
  if (!IsFeatureConfig(feature_config)) return {};
  return PauseDetector(ParseFeatureConfig(feature_config, "the features' configuration"));
}

std::vector<int> PauseDetector::SpeechFrames(const Matrix& features) const {
  return impl_ ? impl_->SpeechFrames(features) : AllFrames(features.rows());
}

std::vector<FrameRange> PauseDetector::Segments(std::span<const int64_t> frame_indices) const {
  std::vector<FrameRange> segments;
  for (int i = 0; i < std::ssize(frame_indices); ++i) {
    if (i == 0 || (impl_ && frame_indices[i] - frame_indices[i - 1] > impl_->Frames(kMinPause))) {
      segments.push_back({i, i});
    }
    ++segments.back().end;
  }
  return segments;
}

int PauseDetector::Context() const { return impl_ ? impl_->Frames(2 * kNeighbourhood) : 0; }

void PauseOptions::Register(Options& options) {
  options.Add("skip-pauses", &skip_pauses,
              "Leave out silence, hiss, hum and music, in features whose settings are known.");
  options.Add("feature-config", &feature_config,
              "The features' settings. By default they are in a feats.conf beside the scp file.");
}

std::string PauseOptions::FindFeatureConfig(const std::string& rspecifier) const {
  if (!feature_config.empty()) return feature_config;
  const ReadSpecifier table = ReadSpecifier::Parse(rspecifier);
  std::filesystem::path path = std::string(Trim(table.input));
  // Other tables in a data directory may be of other features.
  if (!table.is_script || path.filename() != "feats.scp") return "";
  std::error_code ignored;
  return std::filesystem::is_regular_file(path.replace_filename("feats.conf"), ignored) ? path : "";
}

}  // namespace ossicle
