#pragma once

// MP3 and the other layers of MPEG audio, through libmpg123. Only the frames themselves say how
// long such a stream is.

#include "audio/audio.h"
#include "audio/byte-store.h"

namespace ossicle {

/// Frames that follow one another with no gap, from one encoder's run.
struct MpegRun {
  int64_t begin = 0;  ///< in bytes, as is `end`
  int64_t end = 0;
  int64_t num_frames = 0;       ///< 0 if none was found
  int64_t declared_frames = 0;  ///< by a Xing or VBRI header, if there is one
};

/// The first run in `bytes`, after whatever else comes before it.
MpegRun FindMpegRun(const ByteView& bytes);

/// `frames` are the bytes of one run. The encoder's delay and padding are left out.
Audio OpenMpeg(const ByteView& frames);

}  // namespace ossicle
