#include "audio/audio.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/tally.h"

namespace ossicle {
namespace {

constexpr int kMinSampleRate = 1000;
constexpr int kMaxSampleRate = 1'000'000;
constexpr int kMaxChannels = 256;

constexpr int64_t kPieceSize = 8192;
// Far above any real level, and low enough that a frame's power fits a float.
constexpr float kMaxAmplitude = 1e14;

}  // namespace

Audio::Audio(std::shared_ptr<AudioDecoder> decoder)
    : decoder_(std::move(decoder)), format_(decoder_->format()) {
  if (sample_rate() < kMinSampleRate || sample_rate() > kMaxSampleRate) {
    throw Failure("damaged",
                  "its header gives a sample rate of {} Hz, and audio has {} to {} Hz. Write the "
                  "file again with its true rate.",
                  sample_rate(), kMinSampleRate, kMaxSampleRate);
  }
  if (num_channels() > kMaxChannels) {
    throw Failure("damaged", "its header gives {} channels, and the limit is {}.", num_channels(),
                  kMaxChannels);
  }
}

double Audio::Seconds() const {
  return num_samples() == 0 ? 0 : static_cast<double>(num_samples()) / sample_rate();
}

Audio Audio::Channel(int channel) const {
  if (channel < 0) return *this;
  if (channel >= num_channels()) {
    throw Skip("without that channel", "channel {} is wanted, but its channels are 0 to {}.",
               channel, num_channels() - 1);
  }
  Audio part = *this;
  part.first_channel_ += channel;
  part.format_.num_channels = 1;
  return part;
}

Audio Audio::Cut(int64_t first, int64_t count) const {
  first = std::clamp<int64_t>(first, 0, num_samples());
  Audio part = *this;
  part.first_sample_ += first;
  part.format_.num_samples = std::clamp<int64_t>(count, 0, num_samples() - first);
  return part;
}

void Audio::Decode(const SampleSink& sink) const {
  if (num_samples() == 0) return;
  const AudioDecoder::Format& stored = decoder_->format();
  const auto buffer = std::make_unique_for_overwrite<float[]>(kPieceSize * stored.num_channels);
  const int64_t end = first_sample_ + num_samples();
  for (int64_t next = first_sample_; next < end;) {
    const int64_t count = decoder_->Read(next, std::min(end - next, kPieceSize), buffer.get());
    if (count == 0) {
      throw Failure("damaged",
                    "its audio cannot be decoded at {:.2f} s of {:.2f} s. The file is damaged or "
                    "was cut short: copy it again.",
                    static_cast<double>(next) / sample_rate(),
                    static_cast<double>(stored.num_samples) / sample_rate());
    }
    const std::span<float> piece(buffer.get(), count * num_channels());
    if (num_channels() < stored.num_channels) {
      for (int64_t i = 0; i < count; ++i) {
        piece[i] = buffer[i * stored.num_channels + first_channel_];
      }
    }
    for (float& x : piece) x *= kFullScale;
    if (stored.stores_floats &&
        !std::ranges::all_of(piece, [](float x) { return std::abs(x) < kMaxAmplitude; })) {
      throw Failure("damaged", "its audio holds a NaN or an enormous sample.");
    }
    sink(piece);
    next += count;
  }
}

void Audio::RequireEnd() const {
  Cut(num_samples() - 1, 1).Decode([](std::span<const float>) {});
}

}  // namespace ossicle
