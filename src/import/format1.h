#pragma once

// Format 1 of our own models and checkpoints: sections of text or floats under a CRC-32.

#include <string>
#include <string_view>

#include "model/model-file.h"

namespace ossicle {

bool IsFormat1(std::string_view start);

/// Converts a whole file. `path` is where it lies, if anywhere: the transcribe.conf beside it holds
/// the model's search defaults.
ModelFile ConvertFormat1(std::string_view bytes, const std::string& path);

}  // namespace ossicle
