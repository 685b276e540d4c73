#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "device/sequence-layout.h"

namespace ossicle {

/// Utterances ready for the network. Ids and labels point into their corpus.
struct Batch {
  SequenceLayout layout;
  std::vector<float> features;  ///< [frames, input_dim]
  std::vector<std::string_view> keys;
  std::vector<std::span<const int>> labels;
  std::vector<uint32_t> dropout_keys;
  int64_t stored_frames = 0;      ///< before augmentation and subsampling
  bool has_bad_features = false;  ///< an utterance was named and left out for them
  /// If above 0, the second half of the utterances are other views of the first, frame for frame.
  float consistency_weight = 0;

  /// Adds an utterance whose features are in place.
  void Append(std::string_view key, int frames, std::span<const int> its_labels,
              uint32_t dropout_key) {
    layout.Append(frames);
    keys.push_back(key);
    labels.push_back(its_labels);
    dropout_keys.push_back(dropout_key);
  }

  bool empty() const { return keys.empty(); }

  /// Keeps the memory.
  void Clear() {
    layout.Clear();
    features.clear();
    keys.clear();
    labels.clear();
    dropout_keys.clear();
    stored_frames = 0;
    has_bad_features = false;
  }
};

}  // namespace ossicle
