#include "audio/wav-clip.h"

#include <algorithm>
#include <cmath>
#include <ostream>
#include <vector>

#include "audio/downmix.h"
#include "base/error.h"
#include "io/binary.h"

namespace ossicle {

WavClip::WavClip(const Audio& audio) : sample_rate_(audio.sample_rate()) {
  constexpr int64_t kMaxDataSize = 0x3F000000;  // Larger sizes are taken to mean "unknown".
  if (audio.num_samples() > kMaxDataSize) {
    throw Error("{} samples are too many for a WAV file.", audio.num_samples());
  }
  DecodeMono(audio, [&](std::span<const float> piece) {
    const auto [low, high] = std::ranges::minmax(piece);
    peak_ = std::max({peak_, -low, high});
    floats_->Append(piece.data(), static_cast<int64_t>(piece.size_bytes()));
  });
}

void WavClip::Write(std::ostream& stream) const {
  // libsndfile writes WAV only where it can seek back to the header.
  const auto data_size = static_cast<uint32_t>(floats_->size() / sizeof(float) * sizeof(int16_t));
  WriteRaw<uint32_t>(stream << "RIFF", 36 + data_size);
  WriteRaw<uint32_t>(stream << "WAVEfmt ", 16);
  WriteRaw<uint16_t>(stream, 1);  // Integer samples.
  WriteRaw<uint16_t>(stream, 1);  // Channels.
  WriteRaw<uint32_t>(stream, sample_rate_);
  WriteRaw<uint32_t>(stream, sample_rate_ * sizeof(int16_t));
  WriteRaw<uint16_t>(stream, sizeof(int16_t));
  WriteRaw<uint16_t>(stream, 16);  // Bits.
  WriteRaw<uint32_t>(stream << "data", data_size);

  const float scale = kFullScale / peak_;
  std::vector<float> piece(8192);
  std::vector<int16_t> rounded;
  ByteCursor cursor{ByteView(floats_)};
  while (const int64_t size =
             cursor.Read(piece.data(), std::ssize(piece) * int64_t{sizeof(float)})) {
    rounded.resize(size / sizeof(float));
    std::ranges::transform(std::span(piece).first(rounded.size()), rounded.begin(), [&](float x) {
      return static_cast<int16_t>(std::lrint(std::min(scale * x, kFullScale - 1)));
    });
    WriteArray<int16_t>(stream, rounded);
  }
}

void Codec<WavClip>::Write(std::ostream& stream, const WavClip& clip, bool binary) {
  if (!binary) throw Error("audio has no text form. Remove the t modifier from the output.");
  clip.Write(stream);
}

}  // namespace ossicle
