#include "audio/audio-clip.h"

#include <algorithm>
#include <filesystem>
#include <optional>

#include "audio/audio-file.h"
#include "audio/byte-store.h"
#include "audio/downmix.h"
#include "audio/resampler.h"
#include "base/error.h"

namespace ossicle {

Samples AudioClip::Read(double sample_rate) const try {
  const Audio audio = CutFrom(OpenAudio(source));
  if (audio.num_samples() != count) throw Error("it has become shorter.");
  return DecodeSamples(audio, sample_rate);
} catch (const Error& error) {
  throw Error("{} cannot be read any more: {}", source, error.what());
}

Samples DecodeSamples(const Audio& audio, double sample_rate) {
  Samples samples;
  if (audio.num_samples() == 0) return samples;
  Resampler resampler(audio.sample_rate(), sample_rate, /*num_channels=*/1,
                      [&](std::span<const float> piece) {
                        samples.insert(samples.end(), piece.begin(), piece.end());
                      });
  // Silence need not be zero: A-law has no code for that.
  std::optional<float> level;
  bool silent = true;
  DecodeMono(audio, [&](std::span<const float> piece) {
    if (!level) level = piece.front();
    silent = silent && std::ranges::count(piece, level) == std::ssize(piece);
    resampler.Accept(piece);
  });
  resampler.Finish();
  if (silent) samples.clear();
  samples.shrink_to_fit();
  return samples;
}

bool HasRandomAccess(const std::string& source) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(source, ignored)) return false;
  const ByteView bytes(std::make_shared<ByteStore>(source));
  // PCM, floats, A-law, mu-law, and the extensible header, which holds one of those.
  constexpr uint64_t kPlainEncodings[] = {1, 3, 6, 7, 0xFFFE};
  if (bytes.Matches(8, "WAVE")) {
    const uint64_t encoding = bytes.ReadUint(bytes.First(4096).Find("fmt ", 12) + 8, 2);
    return std::ranges::count(kPlainEncodings, encoding) > 0;
  }
  constexpr int64_t kSphereHeaderSize = 1024;
  return bytes.Matches(0, "fLaC") ||
         (bytes.Matches(0, "NIST_1A") &&
          bytes.First(kSphereHeaderSize).Find("embedded", 0) == kSphereHeaderSize);
}

}  // namespace ossicle
