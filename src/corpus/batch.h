#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "device/sequence-layout.h"
#include "device/window.h"

namespace ossicle {

struct BatchSize {
  int64_t utterances = 0;
  int64_t frames = 0;  ///< of the network's output
};

/// Utterances ready for the network. Ids and labels point into their corpus.
struct Batch {
  SequenceLayout layout;
  std::vector<float> features;  ///< [frames, input_dim]
  std::vector<std::string_view> keys;
  std::vector<std::span<const int>> labels;
  std::vector<uint32_t> dropout_keys;
  int64_t stored_frames = 0;  ///< before augmentation and subsampling
  bool lost_some = false;     ///< whether an utterance with bad features was named and left out
  int stride = 1;             ///< of the network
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

  BatchSize size() const {
    BatchSize size = {.utterances = layout.num_sequences()};
    for (int s = 0; s < size.utterances; ++s) {
      size.frames += Axis{.stride = stride}.Places(layout.length(s));
    }
    return size;
  }

  /// Keeps the memory.
  void Clear() {
    layout.Clear();
    features.clear();
    keys.clear();
    labels.clear();
    dropout_keys.clear();
    stored_frames = 0;
    lost_some = false;
  }
};

}  // namespace ossicle
