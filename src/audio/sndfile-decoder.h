#pragma once

#include <optional>

#include "audio/audio.h"
#include "audio/byte-store.h"

namespace ossicle {

/// One file, through libsndfile. Returns nothing for a format or a codec that it lacks.
std::optional<Audio> OpenWithSndfile(const ByteView& file);

/// Interleaved floats with no header, and full scale at 1.
Audio OpenRawFloats(const ByteView& floats, int sample_rate, int num_channels);

}  // namespace ossicle
