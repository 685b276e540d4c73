#include "cpu/graph-sum.h"

#include <algorithm>
#include <cmath>

#include "cpu/host-memory.h"
#include "cpu/vector-ops.h"

namespace ossicle::cpu {
namespace {

template <size_t kLanes>
void AddProduct(const std::array<float, kLanes>& a, const std::array<float, kLanes>& b,
                std::array<float, kLanes>& sum) {
  for (size_t i = 0; i < kLanes; ++i) sum[i] += a[i] * b[i];
}

}  // namespace

/// Beyond an utterance's end, every posterior is 1.
void GraphSummer::LoadPosteriors(ConstTensor logits, const SequenceLayout& layout,
                                 std::span<const int> utterances) {
  frames_ = layout.length(utterances.front());
  lengths_.fill(0);
  Lanes ones;
  ones.fill(1);
  posteriors_.assign(static_cast<size_t>(frames_) * logits.cols, ones);
  std::vector<float> row(logits.cols);
  for (size_t lane = 0; lane < utterances.size(); ++lane) {
    lengths_[lane] = layout.length(utterances[lane]);
    for (int t = 0; t < lengths_[lane]; ++t) {
      Softmax(logits.Row(layout.start(utterances[lane]) + t), row.data(), row.size());
      for (size_t c = 0; c < row.size(); ++c) {
        posteriors_[t * row.size() + c][lane] = std::max(row[c], UnitGraph::kLeastPosterior);
      }
    }
  }
}

void GraphSummer::Sum(const UnitGraph& graph, bool backward, Pass& pass) const {
  const size_t states = graph.num_states();
  const size_t columns = graph.num_columns();
  const auto& [first_arc, arcs] = backward ? graph.outgoing : graph.incoming;
  Scratch(pass.sums, frames_ * states);
  pass.weighed.assign(states, {});
  pass.weighed[0].fill(1);
  pass.log_totals.fill(0);
  Lanes scale = pass.weighed[0];

  for (int step = 0; step < frames_; ++step) {
    const int t = backward ? frames_ - 1 - step : step;
    Lanes* sums = &pass.sums[t * states];
    for (size_t s = 0; s < states; ++s) {
      Lanes sum{};
      for (int a = first_arc[s]; a < first_arc[s + 1]; ++a) {
        const Lanes& from = pass.weighed[arcs[a].state];
        for (int i = 0; i < kLanes; ++i) sum[i] += arcs[a].weight * from[i];
      }
      for (int i = 0; i < kLanes; ++i) sums[s][i] = scale[i] * sum[i];
    }
    for (int i = 0; backward && i < kLanes; ++i) {
      if (t != lengths_[i] - 1) continue;
      for (size_t s = 0; s < states; ++s) sums[s][i] = 1;
    }

    Lanes total{};
    for (size_t c = 0; c < columns; ++c) {
      const Lanes posterior = posteriors_[t * columns + c];
      for (int s = graph.first_of_column[c]; s < graph.first_of_column[c + 1]; ++s) {
        Lanes weighed{};
        AddProduct(posterior, sums[s], weighed);
        AddProduct(posterior, sums[s], total);
        pass.weighed[s] = weighed;
      }
    }
    for (int i = 0; i < kLanes; ++i) {
      scale[i] = t < lengths_[i] ? 1 / total[i] : 0;
      if (t < lengths_[i]) pass.log_totals[i] += std::log(total[i]);
    }
  }
}

/// Dividing by the frame's own total cancels the scales of both passes.
void GraphSummer::AddOccupancies(const UnitGraph& graph, int frame,
                                 std::span<float* const> first_rows) const {
  const size_t columns = graph.num_columns();
  const size_t offset = static_cast<size_t>(frame) * graph.num_states();
  const Lanes* posteriors = &posteriors_[frame * columns];
  thread_local std::vector<Lanes> through;
  through.assign(columns, {});
  for (size_t c = 0; c < columns; ++c) {
    Lanes sum{};
    for (int s = graph.first_of_column[c]; s < graph.first_of_column[c + 1]; ++s) {
      AddProduct(passes_[0].sums[offset + s], passes_[1].sums[offset + s], sum);
    }
    through[c] = sum;
  }
  for (size_t lane = 0; lane < first_rows.size(); ++lane) {
    if (frame >= lengths_[lane] || first_rows[lane] == nullptr) continue;
    double total = 0;
    for (size_t c = 0; c < columns; ++c) total += double{through[c][lane]} * posteriors[c][lane];
    float* row = first_rows[lane] + frame * columns;
    for (size_t c = 0; c < columns; ++c) {
      row[c] += static_cast<float>(posteriors[c][lane] * (through[c][lane] / total - 1));
    }
  }
}

void GraphSummer::Add(Workers& workers, const UnitGraph& graph, ConstTensor logits,
                      const SequenceLayout& layout, Tensor gradient, Tensor losses) {
  for (std::span<const int> rest = layout.by_length(); !rest.empty();) {
    const std::span<const int> utterances = rest.first(std::min<size_t>(kLanes, rest.size()));
    rest = rest.subspan(utterances.size());
    LoadPosteriors(logits, layout, utterances);
    workers.For(2, [&](int i) { Sum(graph, /*backward=*/i == 1, passes_[i]); });

    std::array<float*, kLanes> first_rows{};
    for (size_t lane = 0; lane < utterances.size(); ++lane) {
      float& loss = losses.data[utterances[lane]];
      if (!std::isfinite(loss)) continue;
      loss = static_cast<float>(loss + passes_[0].log_totals[lane]);
      first_rows[lane] = gradient.Row(layout.start(utterances[lane]));
    }
    workers.Share(frames_, 1, [&](int first, int count) {
      for (int t = first; t < first + count; ++t) AddOccupancies(graph, t, first_rows);
    });
  }
}

}  // namespace ossicle::cpu
