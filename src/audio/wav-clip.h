#pragma once

#include <iosfwd>

#include "audio/audio.h"
#include "audio/byte-store.h"
#include "io/codec.h"

namespace ossicle {

/// Audio on its way to a 16-bit mono WAV file, the one form that Kaldi reads. It is decoded first,
/// so that damage is found before half of an archive's entry is out.
class WavClip {
 public:
  /// Takes what DecodeMono gives. Peaks beyond full scale lower the whole clip, and are not cut.
  explicit WavClip(const Audio& audio);

  void Write(std::ostream& stream) const;

 private:
  int sample_rate_;
  float peak_ = kFullScale;
  std::shared_ptr<ByteStore> floats_ = std::make_shared<ByteStore>();
};

template <>
struct Codec<WavClip> {
  static void Write(std::ostream& stream, const WavClip& clip, bool binary);
};

}  // namespace ossicle
