#pragma once

#include "audio/audio.h"
#include "audio/byte-store.h"

namespace ossicle {

/// Decodes a file with the program ffmpeg, which sees neither its name nor any other file. Where
/// the container's times have the audio start late or pause, the result has silence. Throws a
/// Failure if ffmpeg is missing, finds no audio, or finds the file cut short or damaged.
Audio DecodeWithFfmpeg(const ByteView& file);

/// Whether ffmpeg finds audio in these first bytes of a stream. Throws a Failure if it is missing.
bool FfmpegFindsAudio(const ByteView& head);

}  // namespace ossicle
