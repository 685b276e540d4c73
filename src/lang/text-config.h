#pragma once

#include <span>
#include <string>

#include "base/normalizer.h"

namespace ossicle {

/// The settings that write other text as a data directory's transcripts are written: those of its
/// text.conf, if it has one, and where that sets nothing, those that the transcripts show.
NormalizerOptions FindTextConfig(const std::string& data_directory,
                                 std::span<const std::string> transcripts);

}  // namespace ossicle
