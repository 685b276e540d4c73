#pragma once

#include <span>
#include <string>
#include <vector>

#include "search/search.h"

namespace ossicle {

struct Transcript {
  std::string audio;  ///< the recording's name
  double seconds = 0;
  std::vector<WordHypothesis> words;  ///< with their times in seconds, if the search gives any
  int channel = -1;                   ///< from 0, if each channel has a transcript of its own
};

enum class TranscriptFormat { kText, kCtm, kSrt, kVtt, kJson };

/// Whether a file of this format can hold only one recording.
inline bool IsSubtitles(TranscriptFormat format) {
  return format == TranscriptFormat::kSrt || format == TranscriptFormat::kVtt;
}

/// A recording's transcript, or one for each of its channels, as whole lines. In text and JSON each
/// is one line, so that many can follow one another. `id` is what CTM calls the recording.
std::string Format(std::span<const Transcript> transcripts, const std::string& id,
                   TranscriptFormat format);

}  // namespace ossicle
