#include "train/gradient-buckets.h"

#include <utility>

#include "model/network.h"

namespace ossicle {
namespace {

/// Sums run in turn. A batch norm would wait for a bucket that was started just before its own sum,
/// with nothing to compute meanwhile.
bool BatchNormComesNext(const Topology& topology, int index) {
  while (--index >= 0) {
    const Topology::Entry& entry = topology.layers()[index];
    if (entry.layer->NumWeights() > 0) return MeasuresBatch(entry);
  }
  return false;
}

}  // namespace

std::vector<GradientBucket> PlanGradientBuckets(const Topology& topology, int64_t least_size,
                                                bool intermediate_ctc) {
  const std::vector<Topology::Entry>& layers = topology.layers();
  std::vector<GradientBucket> buckets;
  GradientBucket open;
  for (int i = static_cast<int>(layers.size()) - (intermediate_ctc ? 2 : 1); i >= 0; --i) {
    if (!layers[i].learns()) continue;
    const int first = layers[i].first_weight;
    const int64_t end =
        open.size > 0 ? open.first + open.size : first + layers[i].layer->NumWeights();
    open = {.first = first, .size = static_cast<int>(end - first), .after_layer = i};
    const bool is_held = !MeasuresBatch(layers[i]) && BatchNormComesNext(topology, i);
    if (open.size >= least_size && !is_held) buckets.push_back(std::exchange(open, {}));
  }
  if (open.size > 0) buckets.push_back(open);
  if (intermediate_ctc && layers.back().learns()) buckets.push_back(OutputLayerBucket(topology));
  return buckets;
}

GradientBucket OutputLayerBucket(const Topology& topology) {
  const int first = topology.layers().back().first_weight;
  return {.first = first, .size = topology.num_weights() - first, .after_layer = 0};
}

}  // namespace ossicle
