#pragma once

// Where the audio of a file begins and ends. Decoders believe a header, and stop at the end of the
// first of several files, so this looks at what is really there.

#include <cstdint>
#include <vector>

#include "audio/byte-store.h"

namespace ossicle {

/// One of the files that `cat` may have joined.
struct AudioPart {
  enum class Decoder { kSndfile, kMpeg, kFfmpeg };

  ByteView bytes;                       ///< with true sizes in its header
  Decoder decoder = Decoder::kSndfile;  ///< the one to try first
  int64_t declared_samples = 0;         ///< where only decoding can check the header
};

/// Throws a Failure if a file ends before its header says. With `sizes_are_estimates`, as those of
/// a converter that writes to a pipe, a WAV file may be a moment short.
std::vector<AudioPart> SplitIntoParts(const ByteView& bytes, bool sizes_are_estimates);

inline constexpr int kSignatureSize = 12;

/// Whether the first kSignatureSize bytes are those of a format that can hold audio.
bool HasAudioSignature(const ByteView& bytes);

/// Whether the first bytes are like those of a frame of MP3 or raw AAC.
bool HasMpegSync(const ByteView& bytes);

/// Whether MPEG audio starts soon, as in a stream that was joined in the middle of a frame.
bool HasMpegFrames(const ByteView& bytes);

/// Whether this is MPEG-TS, as broadcasts are.
bool IsTransportStream(const ByteView& bytes);

/// Whether a size in a header stands for "unknown".
bool IsUnknownSize(uint64_t size);

}  // namespace ossicle
