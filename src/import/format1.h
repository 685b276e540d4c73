#pragma once

// Format 1 of our own models and checkpoints: sections of text or floats under a CRC-32.

#include <string>
#include <string_view>

#include "model/model-file.h"

namespace ossicle {

bool IsFormat1(std::string_view start);

/// Converts a whole file. `path` is where it lies, if anywhere: format 1 left its search defaults
/// and its prior scale to the files beside it.
ModelFile ConvertFormat1(std::string_view bytes, const std::string& path);

}  // namespace ossicle
