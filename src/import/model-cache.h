#pragma once

// Keeps converted models, so that each is converted once and then mapped. The cache is the folder
// $OSSICLE_MODEL_CACHE, or else ${XDG_CACHE_HOME:-~/.cache}/ossicle/models.

#include <functional>
#include <optional>
#include <string>

#include "io/temporary-file.h"
#include "model/model-file.h"

namespace ossicle {

struct CacheRequest {
  /// Names the source. The cache holds one model for each.
  std::string source;
  /// All that the model depends on. When it changes, the model is replaced.
  std::string fingerprint;
  /// A file of the source. The model is no more readable than it, and does not long outlive it.
  std::string source_file;
};

/// The cached model. If it is missing or damaged, one process calls `write` and any others wait.
/// If the cache cannot be used, this warns and returns nothing.
std::optional<ModelFile> OpenCachedModel(const CacheRequest& request,
                                         const std::function<void(TemporaryFile&)>& write);

}  // namespace ossicle
