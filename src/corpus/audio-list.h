#pragma once

#include <string>
#include <vector>

#include "audio/segment.h"
#include "corpus/scratch-archive.h"
#include "parallel/synchronizer.h"

namespace ossicle {

struct ListedUtterance {
  int64_t position = 0;  ///< in the segments file, or else in the table of recordings
  Segment segment;
  std::string speaker;  ///< may be empty
};

struct ListedRecording {
  std::string source;  ///< as OpenAudio takes it; empty if the table lacks the recording
  std::vector<ListedUtterance> utterances;
};

/// What a data set's tables say of its audio. The root reads them for all ranks. The last two may
/// be empty. An archive that cannot be read in place is copied to `spool`.
std::vector<ListedRecording> ListAudio(const std::string& recordings, const std::string& segments,
                                       const std::string& utt2spk, ScratchArchive& spool,
                                       Synchronizer& ranks);

}  // namespace ossicle
