#include "train/denominator.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/error.h"

namespace ossicle {
namespace {

using Ngram = std::vector<int>;

// Each is two arcs, which every frame crosses twice.
constexpr size_t kCheapNgrams = 30'000;
constexpr size_t kMostNgrams = 1'000'000;

template <typename Visit>
void ForEachNgram(std::span<const int> labels, int order, const Visit& visit) {
  Ngram ngram(order);
  for (const int label : labels) {
    std::shift_left(ngram.begin(), ngram.end(), 1);
    ngram.back() = label;
    visit(ngram);
  }
}

/// It gives up once it has more than `most`.
std::map<Ngram, float> Count(Labels sentences, int order, size_t most) {
  std::map<Ngram, int64_t> counts;
  for (size_t s = 0; s < sentences.size() && counts.size() <= most; ++s) {
    ForEachNgram(sentences[s], order, [&](const Ngram& ngram) { ++counts[ngram]; });
  }
  return {counts.begin(), counts.end()};
}

Ngram HistoryBefore(const Ngram& ngram) { return {ngram.begin(), ngram.end() - 1}; }
Ngram HistoryAfter(const Ngram& ngram) { return {ngram.begin() + 1, ngram.end()}; }

struct Edge {
  int from;
  int to;
  float weight;
};

/// The edges by their `own` end, each with its `other`.
UnitGraph::Arcs Index(std::vector<Edge> edges, int num_states, int Edge::*own, int Edge::*other) {
  std::ranges::sort(edges, {}, [&](const Edge& edge) { return std::pair(edge.*own, edge.*other); });
  UnitGraph::Arcs index = {.first = std::vector<int>(num_states + 1), .arcs = {}};
  for (const Edge& edge : edges) {
    ++index.first[edge.*own + 1];
    index.arcs.push_back({edge.*other, edge.weight});
  }
  std::partial_sum(index.first.begin(), index.first.end(), index.first.begin());
  return index;
}

}  // namespace

Denominator::Denominator(Labels sentences, int num_columns, int order) : order_(order) {
  if (order == 0) {
    order_ = 4;
    while (order_ > 2 && Count(sentences, order_, kCheapNgrams).size() > kCheapNgrams) --order_;
  }
  probabilities_ = Count(sentences, order_, kMostNgrams);
  if (probabilities_.size() > kMostNgrams) {
    throw Error("the labels have over {} {}-grams, too many for CTC-CRF. Use {}.", kMostNgrams,
                order_, order_ > 2 ? "a lower --crf-order" : "fewer units, or --criterion=ctc");
  }
  std::map<Ngram, double> totals;
  for (const auto& [ngram, count] : probabilities_) totals[HistoryBefore(ngram)] += count;
  for (auto& [ngram, count] : probabilities_) {
    count = static_cast<float>(count / totals[HistoryBefore(ngram)]);
  }
  Compile(num_columns);
}

// A history has two states: one that emits its last unit, and one that emits the blanks after it.
void Denominator::Compile(int num_columns) {
  constexpr int kBlank = 0;
  std::map<std::pair<int, Ngram>, int> states = {{{kBlank, Ngram(order_ - 1)}, 0}};
  for (const auto& [ngram, probability] : probabilities_) {
    for (const int column : {kBlank, ngram.back()}) states[{column, HistoryAfter(ngram)}];
  }
  graph_.first_of_column.assign(num_columns + 1, 0);
  int num_states = 0;
  for (auto& [state, number] : states) {
    number = num_states++;
    ++graph_.first_of_column[state.first + 1];
  }
  std::vector<int>& firsts = graph_.first_of_column;
  std::partial_sum(firsts.begin(), firsts.end(), firsts.begin());

  std::vector<Edge> edges;
  for (const auto& [state, number] : states) {
    edges.push_back({number, number, 1});
    if (state.first != kBlank) edges.push_back({number, states.at({kBlank, state.second}), 1});
  }
  for (const auto& [ngram, probability] : probabilities_) {
    const Ngram history = HistoryBefore(ngram);
    const int to = states.at({ngram.back(), HistoryAfter(ngram)});
    edges.push_back({states.at({kBlank, history}), to, probability});
    // A unit can follow itself only after a blank.
    if (history.back() != kBlank && history.back() != ngram.back()) {
      edges.push_back({states.at({history.back(), history}), to, probability});
    }
  }
  graph_.incoming = Index(edges, num_states, &Edge::to, &Edge::from);
  graph_.outgoing = Index(std::move(edges), num_states, &Edge::from, &Edge::to);
}

// Labels of validation may have an n-gram that the graph lacks. It counts as one in the number of
// columns, and their paths are added to the graph's, or the loss would fall without bound.
double Denominator::WholeLoss(std::span<const int> labels, double acoustic_loss) const {
  double loss = acoustic_loss;
  bool is_in_graph = true;
  ForEachNgram(labels, order_, [&](const Ngram& ngram) {
    const auto found = probabilities_.find(ngram);
    is_in_graph &= found != probabilities_.end();
    loss -= std::log(found != probabilities_.end() ? found->second : 1.0 / graph_.num_columns());
  });
  return is_in_graph ? loss : std::max(loss, 0.0) + std::log1p(std::exp(-std::abs(loss)));
}

}  // namespace ossicle
