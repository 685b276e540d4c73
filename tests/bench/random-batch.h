#pragma once

// The network and the batch of train-step and estimate-step.

#include <algorithm>
#include <string>
#include <vector>

#include "base/options.h"
#include "base/random.h"
#include "corpus/batch.h"
#include "io/input.h"
#include "layers/architectures.h"
#include "layers/topology.h"

namespace ossicle {

struct WorkloadOptions {
  static constexpr int kFramesPerLabel = 8;

  int utterances = 16;
  int frames = 200;
  int shortest = 0;
  int outputs = 72;
  int labels = 0;
  std::string proto;

  void Register(Options& options) {
    options.Add("utterances", &utterances, "Utterances in the batch.");
    options.Add("frames", &frames, "Frames in each utterance.");
    options.Add("shortest", &shortest, "If not 0, the lengths fall evenly from --frames to this.");
    options.Add("outputs", &outputs, "Outputs of the BLSTM.");
    options.Add("labels", &labels, "Labels of each utterance; 0 is one for each 8 frames.");
    options.Add("proto", &proto, "A topology, in place of the 4 x 320 BLSTM.");
  }

  int Length(int utterance) const {
    if (shortest == 0) return frames;
    return frames - (frames - shortest) * utterance / std::max(1, utterances - 1);
  }

  Topology ReadTopology() const {
    const ArchitectureOptions blstm = {.input_dim = 120, .output_dim = outputs, .peepholes = false};
    return Topology::Parse(proto.empty() ? DescribeArchitecture(blstm) : ReadAll(proto), proto);
  }
};

/// A batch with random labels, and as yet no features.
class RandomBatch {
 public:
  RandomBatch(const WorkloadOptions& options, int output_dim) {
    constexpr int kFramesPerLabel = WorkloadOptions::kFramesPerLabel;
    RequireAtLeast("--utterances", options.utterances, 1);
    RequireAtLeast("--frames", options.frames, kFramesPerLabel);
    if (options.shortest != 0) {
      RequireInRange("--shortest", options.shortest, kFramesPerLabel, options.frames);
    }
    Random random(1);
    labels_.resize(options.utterances);
    for (int i = 0; i < options.utterances; ++i) {
      labels_[i].resize(options.labels > 0 ? options.labels : options.Length(i) / kFramesPerLabel);
      for (int& label : labels_[i]) label = random.Integer(1, output_dim - 1);
      batch_.layout.Append(options.Length(i));
      batch_.labels.emplace_back(labels_[i]);
      batch_.keys.emplace_back("random");
      batch_.dropout_keys.push_back(batch_.keys.size());
    }
  }
  RandomBatch(const RandomBatch&) = delete;

  Batch& batch() { return batch_; }

 private:
  std::vector<std::vector<int>> labels_;
  Batch batch_;
};

}  // namespace ossicle
