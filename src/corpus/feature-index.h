#pragma once

#include <string>
#include <vector>

#include "audio/audio-clip.h"
#include "base/tally.h"
#include "corpus/scratch-archive.h"
#include "io/matrix-codec.h"
#include "io/table-cursor.h"
#include "parallel/packet.h"

namespace ossicle {

struct FeatureEntry {
  std::string key;
  Location location;    ///< of the features or, in a corpus of audio, of any copy of the samples
  MatrixShape shape;    ///< of the features
  AudioClip clip = {};  ///< has a source if the audio is read in place

  void PutIn(Packet& packet) const;
  static FeatureEntry TakeFrom(Packet& packet);
};

struct FeatureIndex {
  std::vector<FeatureEntry> entries;
  Tally skipped;  ///< those that are not among the entries
};

/// Where a seekable archive stands.
Location LocationIn(const Input& archive);

/// Where each matrix of a table is, so that it can be read in any order, epoch after epoch. Files
/// are read in place, unless `copy_all`. What cannot be, such as a pipe, is copied to `scratch`.
FeatureIndex IndexFeatures(const std::string& rspecifier, ScratchArchive& scratch, bool copy_all);

}  // namespace ossicle
