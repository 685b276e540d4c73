#pragma once

#include <cstdint>

#include "audio/byte-store.h"

namespace ossicle {

/// One of the files in a chain of Ogg files.
struct OggLink {
  int64_t end = 0;  ///< by its pages' headers, so it lies beyond the bytes if they were cut short
  bool is_finished = false;
  int num_streams = 0;
  bool has_gaps = false;  ///< whether its clock runs ahead of its Opus or Vorbis samples
};

/// Walks the pages at the front of `bytes`.
OggLink ReadOggLink(const ByteView& bytes);

}  // namespace ossicle
