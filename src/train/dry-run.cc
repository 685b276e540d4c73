#include "train/dry-run.h"

#include <algorithm>
#include <climits>
#include <new>
#include <numeric>

namespace ossicle {
namespace {

/// No batch goes beyond any of these. Frames are those of the output.
struct Bounds {
  int frames = 0;
  int utterances = 0;
  int length = 0;  ///< of one utterance
  int labels = 0;  ///< of one utterance
};

void ExtendBounds(Bounds& bounds, const Workload& workload, int num_ranks, int frame_limit) {
  frame_limit = std::min(frame_limit, workload.batches.frame_limit);
  std::vector<int> lengths;
  for (size_t i = 0; i < workload.corpus.lengths().size(); ++i) {
    if (workload.corpus.lengths()[i] > frame_limit) continue;
    lengths.push_back(workload.corpus.lengths()[i]);
    bounds.labels = std::max<int>(bounds.labels, workload.corpus.utterances()[i].labels.size());
  }
  if (lengths.empty()) return;
  std::ranges::sort(lengths, std::greater<>());

  const int64_t in_step =
      std::min(workload.batches.GlobalBatchSize(num_ranks), std::ssize(lengths));
  const int count = std::min<int64_t>((in_step - 1) / num_ranks + 1, frame_limit / lengths.back());
  const int frames = std::min<int64_t>(
      std::accumulate(lengths.begin(), lengths.begin() + count, int64_t{0}), frame_limit);
  // Stretching rounds up, which can add a frame to each utterance.
  const int views = workload.augment.NumViews();
  bounds.frames = std::max(bounds.frames, views * (workload.augment.MaxFrames(frames) + count));
  bounds.length = std::max(bounds.length, workload.augment.MaxFrames(lengths.front()) + 1);
  bounds.utterances = std::max(bounds.utterances, views * count);
}

Bounds BoundsOf(const std::vector<Workload>& workloads, int num_ranks, int frame_limit) {
  Bounds bounds;
  for (const Workload& workload : workloads) ExtendBounds(bounds, workload, num_ranks, frame_limit);
  return bounds;
}

/// A batch of zeros, with utterances of these output lengths and as many of `labels` as fit each.
Batch DummyBatch(const Topology& topology, const std::vector<int>& lengths,
                 std::span<const int> labels) {
  Batch batch;
  for (const int length : lengths) {
    batch.Append("", length * topology.stride(),
                 labels.first(std::min<size_t>(labels.size(), length)), batch.keys.size());
  }
  batch.features.resize(static_cast<size_t>(batch.layout.num_frames()) * topology.input_dim());
  return batch;
}

/// The most frames, in as few utterances as they can be.
std::vector<int> LongestLengths(const Bounds& bounds) {
  std::vector<int> lengths;
  for (int left = bounds.frames; left > 0; left -= lengths.back()) {
    lengths.push_back(std::min(left, bounds.length));
  }
  return lengths;
}

/// The most frames, spread evenly over the most utterances.
std::vector<int> EvenLengths(const Bounds& bounds) {
  std::vector<int> lengths;
  for (int left = bounds.frames, count = bounds.utterances; count > 0; --count) {
    left -= lengths.emplace_back(left / count);
  }
  return lengths;
}

/// Null if the memory runs out.
std::unique_ptr<BatchTrainer> TryDryRun(Device& device, const Model& model,
                                        const OptimizerOptions& options, const StepSetup& setup,
                                        const Bounds& bounds) try {
  // Batches of other shapes will call for kernels that these do not load.
  Buffer headroom(device);
  headroom.Resize(1, static_cast<int>(device.Headroom() / sizeof(float)));
  auto trainer = std::make_unique<BatchTrainer>(device, model, options, setup);
  std::vector<int> labels(bounds.labels);
  for (int i = 0; i < bounds.labels; ++i) labels[i] = 1 + i % (model.topology.output_dim() - 1);

  // Some workspaces grow with the longest utterance, and others with the number of them.
  const std::vector<int> longest = LongestLengths(bounds);
  trainer->DryRun(DummyBatch(model.topology, longest, labels));
  if (std::ssize(longest) < bounds.utterances) {
    trainer->DryRun(DummyBatch(model.topology, EvenLengths(bounds), labels));
  }
  return trainer;
} catch (const std::bad_alloc&) {
  return nullptr;
}

}  // namespace

std::unique_ptr<BatchTrainer> NewPreallocatedTrainer(Device& device, const Model& model,
                                                     const OptimizerOptions& options,
                                                     const StepSetup& setup,
                                                     const std::vector<Workload>& workloads,
                                                     int num_ranks) {
  const Bounds wanted = BoundsOf(workloads, num_ranks, INT_MAX);
  if (auto trainer = TryDryRun(device, model, options, setup, wanted)) return trainer;

  const std::string failure =
      fmt::format("the largest batch, of {} frames, does not fit in the memory of the {}.",
                  wanted.frames, device.Description());
  const int views = workloads.front().augment.NumViews();
  for (int limit = 0.8 * wanted.frames / views;; limit *= 0.8) {
    // The margin is for what a new process would hold beside the trainer.
    const int advised = limit * 0.9;
    const Bounds bounds = BoundsOf(workloads, num_ranks, advised);
    if (bounds.frames == 0) break;
    if (!TryDryRun(device, model, options, setup, BoundsOf(workloads, num_ranks, limit))) continue;
    throw Error("{} --frame-limit={} fits{}.", failure, advised,
                bounds.length < wanted.length ? ", though longer utterances will be skipped" : "");
  }
  throw Error("{} Nor does one short utterance. Use a smaller network.", failure);
}

}  // namespace ossicle
