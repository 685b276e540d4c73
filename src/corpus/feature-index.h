#pragma once

#include <string>
#include <vector>

#include "corpus/scratch-archive.h"
#include "io/matrix-codec.h"
#include "io/table-cursor.h"

namespace ossicle {

struct FeatureEntry {
  std::string key;
  Location location;
  MatrixShape shape;
};

struct FeatureIndex {
  std::vector<FeatureEntry> entries;
  int64_t num_unreadable = 0;  ///< passed over under the `p` modifier
};

/// Where each matrix of a table is, so that it can be read in any order, epoch after epoch. Files
/// are read in place, unless `copy_all`. What cannot be, such as a pipe, is copied to `scratch`.
FeatureIndex IndexFeatures(const std::string& rspecifier, ScratchArchive& scratch, bool copy_all);

}  // namespace ossicle
