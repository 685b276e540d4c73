#pragma once

// Audio files in any format, for test programs that link the audio library.

#include <sndfile.h>

#include <string>
#include <vector>

#include "audio/audio-file.h"
#include "base/error.h"
#include "support/files.h"
#include "support/signals.h"

namespace ossicle {

inline constexpr int kWav16 = SF_FORMAT_WAV | SF_FORMAT_PCM_16;
inline constexpr int kWavFloat = SF_FORMAT_WAV | SF_FORMAT_FLOAT;

/// The bytes of a file that holds `samples`, which are interleaved and on the 16-bit scale.
inline std::string Encode(Samples samples, int format = kWav16, int rate = 16000,
                          int channels = 1) {
  const TemporaryFolder folder;
  SF_INFO info{};
  info.samplerate = rate;
  info.channels = channels;
  info.format = format;
  SNDFILE* file = sf_open(folder.Path("audio").c_str(), SFM_WRITE, &info);
  if (file == nullptr) throw Error("{}", sf_strerror(nullptr));
  if ((format & SF_FORMAT_SUBMASK) == SF_FORMAT_PCM_16) {
    const std::vector<int16_t> whole(samples.begin(), samples.end());
    sf_write_short(file, whole.data(), std::ssize(whole));
  } else {
    for (float& x : samples) x /= 32768;
    sf_write_float(file, samples.data(), std::ssize(samples));
  }
  sf_close(file);
  return folder.Read("audio");
}

inline Audio FromBytes(const std::string& bytes) {
  const TemporaryFolder folder;
  return OpenAudio(folder.Write("audio", bytes));
}

}  // namespace ossicle
