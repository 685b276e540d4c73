#include "audio/audio-joiner.h"

#include <vector>

#include "audio/downmix.h"
#include "audio/resampler.h"
#include "audio/sndfile-decoder.h"

namespace ossicle {

void AudioJoiner::Append(const Audio& audio) {
  const bool mixes = audio.num_channels() != num_channels_;
  std::vector<float> scaled;
  const SampleSink keep = [&](std::span<const float> piece) {
    scaled.clear();
    for (const float x : piece)
      scaled.insert(scaled.end(), mixes ? num_channels_ : 1, x / kFullScale);
    floats_->Append(scaled.data(), std::ssize(scaled) * int64_t{sizeof(float)});
  };
  Resampler resampler(audio.sample_rate(), sample_rate_, mixes ? 1 : num_channels_, keep);
  const SampleSink resample = [&](std::span<const float> piece) { resampler.Accept(piece); };
  mixes ? DecodeMono(audio, resample) : audio.Decode(resample);
  resampler.Finish();
}

void AudioJoiner::AppendSilence(int64_t num_samples) {
  floats_->AppendZeros(num_samples * num_channels_ * int64_t{sizeof(float)});
}

Audio AudioJoiner::Finish() const {
  return OpenRawFloats(ByteView(floats_), sample_rate_, num_channels_);
}

}  // namespace ossicle
