#include "align/forced-alignment.h"

#include <algorithm>
#include <limits>
#include <numbers>
#include <utility>

namespace ossicle {
namespace {

constexpr double kImpossible = -std::numeric_limits<double>::infinity();
constexpr int kNoLimit = std::numeric_limits<int>::max();

// For each frame. Enough to keep a wildcard out of silence; with much more, a neighbouring word
// would stretch over its speech.
constexpr float kWildcardCost = 0.05F;

/// The scores of the best paths into a run of states, after some frame.
struct Band {
  int first = 0;
  std::vector<double> scores;

  int end() const { return first + static_cast<int>(scores.size()); }

  double operator[](int state) const {
    const auto index = static_cast<size_t>(state - first);
    return index < scores.size() ? scores[index] : kImpossible;
  }

  /// Drops states from the worse end until both ends are possible and `width` is not exceeded.
  void Trim(int width) {
    auto begin = scores.begin();
    auto end = scores.end();
    while (begin != end && (end - begin > width || std::min(*begin, end[-1]) == kImpossible)) {
      if (*begin < end[-1]) {
        ++begin;
      } else {
        --end;
      }
    }
    first += static_cast<int>(begin - scores.begin());
    scores.erase(end, scores.end());
    scores.erase(scores.begin(), begin);
  }
};

/// The Viterbi search. The way forward keeps a band only at the start of each block of frames, and
/// the way back computes the others again, for the few states that can reach the known path.
class ViterbiAligner {
 public:
  ViterbiAligner(const Matrix& scores, const AlignmentGraph& graph)
      : scores_(scores),
        graph_(graph),
        frames_needed_(graph.size(), kNoLimit),
        reach_(graph.size()) {
    for (const int state : graph.finals()) frames_needed_[state] = 0;
    for (int state = graph.size() - 1; state >= 0; --state) {
      reach_[state] = std::max(reach_[state], state);
      for (const int predecessor : graph.Predecessors(state)) {
        frames_needed_[predecessor] =
            std::min(frames_needed_[predecessor], frames_needed_[state] + 1);
        reach_[predecessor] = std::max(reach_[predecessor], state);
      }
    }
    for (int state = 1; state < graph.size(); ++state) {
      reach_[state] = std::max(reach_[state], reach_[state - 1]);
    }
    for (int frame = 0; frame < scores.rows(); ++frame) {
      best_scores_.push_back(std::ranges::max(scores.Row(frame)));
    }
  }

  /// The state at each frame.
  std::vector<int> BestPath(int max_active) const {
    const int frames = scores_.rows();
    if (frames < frames_needed_[0]) {
      throw Skip("too short",
                 "its labels need {} frames, but it has {}. Check its transcript, and how far the "
                 "model subsamples.",
                 frames_needed_[0], frames);
    }
    std::vector<Band> checkpoints;
    Band band{.scores = {0}};
    for (int frame = 0; frame < frames; ++frame) {
      if (frame % kBlock == 0) checkpoints.push_back(band);
      band = Advance(band, frame, graph_.size() - 1, frames - 1 - frame);
      band.Trim(max_active);
      if (band.scores.empty()) {
        throw Skip(
            "without a path",
            "scores of minus infinity rule out its labels by frame {}. Check its transcript.",
            frame);
      }
    }

    std::vector<int> path(frames);
    int state = std::ranges::max(graph_.finals(), {}, [&](int final) { return band[final]; });
    for (int end = frames; !checkpoints.empty(); checkpoints.pop_back()) {
      const int begin = kBlock * static_cast<int>(checkpoints.size() - 1);
      state = TraceBlock(std::move(checkpoints.back()), begin, end, state, &path);
      end = begin;
    }
    return path;
  }

  float Shortfall(int frame, int state) const {
    return best_scores_[frame] - Emission(frame, graph_[state]);
  }

 private:
  static constexpr int kBlock = 256;

  float Emission(int frame, const AlignmentGraph::State& state) const {
    const float own = scores_(frame, state.column);
    return state.is_wildcard ? std::max(own, best_scores_[frame] - kWildcardCost) : own;
  }

  /// Leaves out states beyond `last`, and those that need more than `frames_left` to finish. That
  /// leaves a band no way to lose every complete path.
  Band Advance(const Band& from, int frame, int last, int frames_left) const {
    const int end = std::min(reach_[from.end() - 1], last) + 1;
    Band to{from.first, std::vector<double>(end - from.first, kImpossible)};
    for (int state = to.first; state < end; ++state) {
      if (frames_needed_[state] > frames_left) continue;
      double entering = kImpossible;
      for (const int predecessor : graph_.Predecessors(state))
        entering = std::max(entering, from[predecessor]);
      to.scores[state - to.first] =
          std::max(from[state], entering + graph_[state].entry) + Emission(frame, graph_[state]);
    }
    return to;
  }

  /// Fills the path in [begin, end), given its last state there, and returns the state before.
  int TraceBlock(Band checkpoint, int begin, int end, int state, std::vector<int>* path) const {
    std::vector<Band> before;  // The band before each frame.
    before.push_back(std::move(checkpoint));
    for (int frame = begin; frame + 1 < end; ++frame) {
      before.push_back(
          Advance(before.back(), frame, state, frames_needed_[state] + (end - 1 - frame)));
      before.back().Trim(kNoLimit);
    }
    for (int frame = end - 1; frame >= begin; --frame) {
      const Band& band = before[frame - begin];
      const int current = (*path)[frame] = state;
      double best = band[current];
      for (const int predecessor : graph_.Predecessors(current)) {
        const double entering = band[predecessor] + graph_[current].entry;
        if (entering <= best) continue;
        best = entering;
        state = predecessor;
      }
    }
    return state;
  }

  const Matrix& scores_;
  const AlignmentGraph& graph_;
  std::vector<int> frames_needed_;  // For each state, the fewest further frames of a whole path.
  std::vector<int> reach_;          // For each state, the highest that it or a lower one leads to.
  std::vector<float> best_scores_;  // For each frame.
};

}  // namespace

void AlignmentOptions::Register(Options& options) {
  options.Add("max-active", &max_active,
              "The most states to keep at a frame. A label takes two, and a transcript that fits "
              "is aligned exactly.");
}

void AlignmentOptions::Check() const { RequireAtLeast("--max-active", max_active, 1); }

double Alignment::Fit(int begin, int end) const {
  double sum = 0;
  int count = 0;
  bool has_wildcard = false;
  for (int frame = begin; frame < end; ++frame) {
    has_wildcard |= is_wildcard[frame];
    if (is_wildcard[frame] || (columns[frame] == 0 && shortfall[frame] == 0)) continue;
    sum -= shortfall[frame];
    ++count;
  }
  if (count > 0) return sum / count;
  return has_wildcard ? -std::numbers::ln2 : 0;
}

Alignment Align(const Matrix& scores, const AlignmentGraph& graph,
                const AlignmentOptions& options) {
  for (int state = 0; state < graph.size(); ++state) {
    if (graph[state].column < scores.cols()) continue;
    throw Error(
        "there is a label {}, but the scores have only {} units beside the blank. Make the labels "
        "from the units that the model was trained with.",
        graph[state].column, scores.cols() - 1);
  }
  const ViterbiAligner aligner(scores, graph);
  const std::vector<int> path = aligner.BestPath(options.max_active);

  Alignment alignment;
  for (int frame = 0; frame < scores.rows(); ++frame) {
    const AlignmentGraph::State& state = graph[path[frame]];
    alignment.columns.push_back(state.column);
    alignment.shortfall.push_back(aligner.Shortfall(frame, path[frame]));
    alignment.is_wildcard.push_back(state.is_wildcard);
    if (state.column == 0) continue;
    if (frame == 0 || path[frame] != path[frame - 1]) {
      alignment.units.push_back({state.column, state.tag, frame, frame});
    }
    ++alignment.units.back().end;
  }
  return alignment;
}

}  // namespace ossicle
