#include "feat/feature-computer.h"

#include <algorithm>
#include <optional>

#include "audio/downmix.h"
#include "audio/resampler.h"

namespace ossicle {

void FeatureComputer::SetWarp(float factor) {
  FeatureOptions options = stream_.options();
  if (std::exchange(options.vtln_warp, factor) != factor) stream_ = FeatureStream(options);
}

void FeatureComputer::RequireUsable(const Audio& audio) const {
  const FeatureOptions& options = stream_.options();
  if (audio.num_samples() == 0) throw Skip("empty", "its audio has no samples.");
  if (static_cast<float>(audio.Seconds()) < options.min_duration) {
    throw Skip("too short", "it lasts {:g} s, and --min-duration is {}.", audio.Seconds(),
               options.min_duration);
  }
  const bool higher = audio.sample_rate() > options.sample_frequency;
  const bool lower = audio.sample_rate() < options.sample_frequency;
  if ((higher && !options.allow_downsample) || (lower && !options.allow_upsample)) {
    throw Skip("at another sample rate",
               "its sample rate is {} Hz, but --sample-frequency is {}. Change that, or give "
               "--allow-{}sample=true.",
               audio.sample_rate(), options.sample_frequency, higher ? "down" : "up");
  }
}

bool FeatureComputer::Feed(const Audio& audio) {
  const FeatureOptions& options = stream_.options();
  Resampler resampler(audio.sample_rate(), options.sample_frequency, /*num_channels=*/1,
                      [&](std::span<const float> piece) { stream_.Accept(piece); });
  // Silence need not be zero: A-law has no code for that.
  std::optional<float> level;
  bool silent = true;
  DecodeMono(audio.Channel(options.channel), [&](std::span<const float> piece) {
    if (!level) level = piece.front();
    silent = silent && std::ranges::count(piece, level) == std::ssize(piece);
    resampler.Accept(piece);
  });
  resampler.Finish();
  return !silent;
}

Matrix FeatureComputer::Compute(const Audio& audio, std::string_view utterance) {
  RequireUsable(audio);
  const FeatureOptions& options = stream_.options();
  stream_.Begin(utterance, static_cast<int64_t>(audio.Seconds() * options.sample_frequency));
  const bool has_sound = Feed(audio);
  Matrix feats = stream_.Finish();
  if (feats.empty()) {
    throw Skip("too short", "its {:g} ms of audio are less than one frame of {} ms.",
               1000 * audio.Seconds(),
               options.center_frames ? options.frame_shift_ms : options.frame_length_ms);
  }
  if (!has_sound) throw Skip("silent", "its audio is digital silence.");
  return feats;
}

}  // namespace ossicle
