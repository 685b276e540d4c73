#pragma once

// The one way in for audio. The format is told by content, never by name.

#include <iosfwd>
#include <string>

#include "audio/audio.h"
#include "io/codec.h"

namespace ossicle {

/// Opens a file, or any other of Input's names: "-", "command |" or "archive:offset". Throws a
/// Failure for what is missing, not audio, damaged or cut short, and an Error if a command fails.
Audio OpenAudio(const std::string& name);

/// An entry of an archive. A WAV file ends where its header says, so that the archive can go on.
/// Any other format, and a WAV whose writer did not know its length, runs to the end of the stream.
template <>
struct Codec<Audio> {
  static Audio Read(std::istream& stream);
};

}  // namespace ossicle
