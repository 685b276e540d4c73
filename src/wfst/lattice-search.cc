#include "wfst/lattice-search.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>

#include "lattice/confidence.h"
#include "lattice/known-words.h"
#include "lattice/paths.h"
#include "wfst/best-entries.h"
#include "wfst/input-costs.h"
#include "wfst/search-failure.h"

namespace ossicle {
namespace {

// Steps of a loop that pass while a fetch from memory is under way.
constexpr size_t kLookAhead = 8;

// Paths meet as they enter the phrases, so those far behind the best could only add a per cent or
// so to the doubt about the word before.
constexpr float kEntryBeam = 5;

}  // namespace

void LatticeSearchOptions::Register(Options& options) {
  search.Register(options);
  options.Add("lattice-beam", &lattice_beam,
              "Keep the paths that cost at most this much more than the best. Wider is larger.");
  options.Add("prune-interval", &prune_interval,
              "Frames between prunings of the growing lattice. It does not change the result.");
}

void LatticeSearchOptions::Check() const {
  search.Check();
  if (!(lattice_beam > 0)) throw Error("--lattice-beam must be above 0, not {}.", lattice_beam);
  RequireAtLeast("--prune-interval", prune_interval, 1);
  RequireAtLeast("--max-mem", static_cast<double>(determinizer.max_mem), 1);
  RequireAtLeast("--delta", determinizer.delta, 0);
}

LatticeSearch::LatticeSearch(const DecodingGraph& graph, const LatticeSearchOptions& options)
    : graph_(graph),
      options_(options),
      skipper_(options.search.blank_skip),
      node_of_state_(graph_.num_states()),
      cost_of_input_(graph_.largest_input() + 1) {
  options_.Check();
  options_.determinizer.beam = options.lattice_beam;
}

void LatticeSearch::SetPhrases(const std::shared_ptr<const PhraseSet>& phrases) {
  graph_.SetPhrases(phrases);
  nodes_.clear();
  node_of_state_.Reserve(graph_.num_states());
  cost_of_input_.resize(graph_.largest_input() + 1);
}

void LatticeSearch::Begin() {
  num_frames_ = 0;
  skipper_ = BlankSkipper(options_.search.blank_skip);
  decoded_ = {};
  trellis_.Clear();
  nodes_.clear();
  const uint32_t start = NodeOf(graph_.start());
  nodes_[start].cost = 0;
  graph_.Visit([&](auto view) { AddColumn(view, {.links = {}, .cutoff = kInfiniteCost}); });
}

void LatticeSearch::Advance(const Matrix& scores) {
  RequireColumns(graph_.largest_input(), scores);
  for (int row = 0; row < scores.rows() && !nodes_.empty(); ++row) {
    ++num_frames_;
    if (skipper_.Skips(scores.Row(row))) continue;
    graph_.Visit([&](auto view) { AdvanceFrame(view, scores.Row(row)); });
  }
}

Hypothesis LatticeSearch::PartialResult() const {
  if (nodes_.empty()) return {};
  if (const WordAligner* aligner = graph_.base().word_aligner()) {
    Trellis copy = trellis_;
    const Lattice raw = MakeRawLattice(copy, /*final_costs=*/std::vector<float>(nodes_.size()));
    try {
      return TimeWords(Determinize(raw, scales().acoustic_scale, options_.determinizer).lattice,
                       *aligner);
    } catch (const Skip&) {
      return {};  // Its tokens do not spell its words. If that lasts, Finish says so.
    }
  }
  const auto best = std::ranges::min_element(nodes_, {}, &Node::cost);
  return graph_.ToHypothesis(trellis_.BestWords(best - nodes_.begin()));
}

Hypothesis LatticeSearch::Finish() {
  graph_.base().RequireIntact();
  if (nodes_.empty()) ThrowNoPath();
  std::vector<float> final_costs;
  final_costs.reserve(nodes_.size());
  for (const Node& node : nodes_) final_costs.push_back(graph_.FinalCost(node.state));
  const bool reached_final = std::ranges::min(final_costs) < kInfiniteCost;
  if (!reached_final) std::ranges::fill(final_costs, 0);
  decoded_ = {MakeRawLattice(trellis_, std::move(final_costs)), options_.lattice_beam,
              reached_final};
  nodes_.clear();  // Their trellis is gone.
  const WordAligner* aligner = graph_.base().word_aligner();
  if (options_.determinize || aligner) {
    Determinized result =
        Determinize(decoded_.lattice, scales().acoustic_scale, options_.determinizer);
    decoded_.lattice = std::move(result.lattice);
    decoded_.lattice_beam = result.beam;
  }
  if (aligner) return TimeWords(decoded_.lattice, *aligner);
  return graph_.ToHypothesis(ShortestPath(decoded_.lattice, scales()).Words());
}

template <typename View>
void LatticeSearch::AdvanceFrame(View view, std::span<const float> frame) {
  const Candidates candidates = FollowEmittingArcs(view, frame);
  nodes_.clear();
  AddColumn(view, candidates);
  PruneIfDue();
}

template <typename View>
LatticeSearch::Candidates LatticeSearch::FollowEmittingArcs(View view,
                                                            std::span<const float> frame) {
  SetInputCosts(frame, options_.search.acoustic_scale, cost_of_input_);
  const float* const cost_of_input = cost_of_input_.data();
  const float word_penalty = options_.search.word_penalty;
  const Node best = std::ranges::min(nodes_, {}, &Node::cost);
  const auto [node_cutoff, beam] = pruner_.GetCutoff(std::span(nodes_), best.cost, options_.search);

  // The best node's successors bound the cutoff before any link is made.
  float cutoff = kInfiniteCost;
  for (const GraphArc& arc : EmittingArcs(view, best.state)) {
    cutoff = std::min(cutoff, ArcCost(arc, word_penalty) + cost_of_input[arc.input] + beam);
  }
  size_t count = 0;
  for (uint32_t from = 0; from < nodes_.size(); ++from) {
    const Node& later = nodes_[std::min(from + kLookAhead, nodes_.size() - 1)];
    __builtin_prefetch(EmittingArcs(view, later.state).data());
    const Node node = nodes_[from];
    if (node.cost >= node_cutoff) continue;
    const std::span<const GraphArc> arcs = EmittingArcs(view, node.state);
    if (count + arcs.size() > emitting_.size()) emitting_.resize(2 * (count + arcs.size()));
    Trellis::Link* const links = emitting_.data();
    for (const GraphArc& arc : arcs) {
      const float cost =
          (node.cost - best.cost) + ArcCost(arc, word_penalty) + cost_of_input[arc.input];
      // Written whether it is wanted or not, since a branch here would be a toss of a coin.
      links[count] = {&arc, from, static_cast<uint32_t>(arc.next), cost, frame[arc.input - 1]};
      count += cost < cutoff;
      cutoff = std::min(cutoff, cost + beam);
    }
  }
  return {std::span(emitting_).first(count), cutoff};
}

uint32_t LatticeSearch::NodeOf(int32_t state) {
  uint32_t& index = node_of_state_[state];
  if (index >= nodes_.size() || nodes_[index].state != state) {
    index = nodes_.size();
    nodes_.push_back({state, kInfiniteCost});
  }
  return index;
}

// Recombines the candidates into nodes, follows epsilon arcs, and hands the links to the trellis.
template <typename View>
void LatticeSearch::AddColumn(View view, Candidates candidates) {
  const auto [emitting, cutoff] = candidates;
  size_t count = 0;
  for (size_t i = 0; i < emitting.size(); ++i) {
    const uint32_t later = emitting[std::min(i + kLookAhead, emitting.size() - 1)].to;
    __builtin_prefetch(&node_of_state_[later]);
    __builtin_prefetch(&view.State(later));
    Trellis::Link link = emitting[i];
    if (link.extra_cost >= cutoff) continue;
    link.to = NodeOf(static_cast<int32_t>(link.to));
    nodes_[link.to].cost = std::min(nodes_[link.to].cost, link.extra_cost);
    emitting[count++] = link;
  }
  FollowEpsilonArcs(view, cutoff);

  const auto within_lattice_beam = [&](std::span<Trellis::Link> links) {
    size_t kept = 0;
    for (Trellis::Link link : links) {
      link.extra_cost = std::max(0.0F, link.extra_cost - nodes_[link.to].cost);
      links[kept] = link;
      kept += link.extra_cost <= options_.lattice_beam;
    }
    return std::vector(links.data(), links.data() + kept);
  };
  trellis_.Add({num_frames_, nodes_.size(), within_lattice_beam(emitting.first(count)),
                within_lattice_beam(epsilon_)});
}

// Links are made once costs are final.
template <typename View>
void LatticeSearch::FollowEpsilonArcs(View view, float cutoff) {
  epsilon_.clear();
  improved_.resize(nodes_.size());
  std::iota(improved_.begin(), improved_.end(), 0);
  RelaxEpsilonArcs(view, cutoff);
  if constexpr (View::kHasPhrases) {
    EnterPhrases(view, cutoff);
    RelaxEpsilonArcs(view, cutoff);  // No epsilon leads back from there into the graph.
  }
  for (uint32_t from = 0; from < nodes_.size(); ++from) {
    ForEachEpsilonArc(view, from, cutoff, [&](const GraphArc& arc, uint32_t to, float cost) {
      epsilon_.push_back({&arc, from, to, cost, 0});
    });
  }
}

// Bellman-Ford, since a back-off arc can have a negative cost.
template <typename View>
void LatticeSearch::RelaxEpsilonArcs(View view, float cutoff) {
  for (size_t round = 0; !improved_.empty() && round <= nodes_.size(); ++round) {
    next_improved_.clear();
    for (const uint32_t from : improved_) {
      ForEachEpsilonArc(view, from, cutoff, [&](const GraphArc& /*arc*/, uint32_t to, float cost) {
        if (cost >= nodes_[to].cost) return;
        nodes_[to].cost = cost;
        next_improved_.push_back(to);
      });
    }
    improved_.swap(next_improved_);
  }
}

template <typename View, typename Action>
void LatticeSearch::ForEachEpsilonArc(const View& view, uint32_t from, float cutoff,
                                      const Action& action) {
  const Node node = nodes_[from];
  for (const GraphArc& arc : EpsilonArcs(view, node.state)) {
    const float cost = node.cost + ArcCost(arc, options_.search.word_penalty);
    if (cost < cutoff && arc.next != node.state) action(arc, NodeOf(arc.next), cost);
  }
}

void LatticeSearch::EnterPhrases(const PhraseView& view, float cutoff) {
  improved_.clear();
  next_improved_.clear();
  BestEntries best;
  float bound = cutoff;
  for (uint32_t from = 0; from < nodes_.size(); ++from) {
    if (nodes_[from].cost >= bound || !view.IsBetweenWords(nodes_[from].state)) continue;
    best.Add(view, nodes_[from].state, nodes_[from].cost);
    bound = std::min(bound, best.bound() + kEntryBeam);
    next_improved_.push_back(from);
  }
  for (const uint32_t from : next_improved_) {
    const Node node = nodes_[from];
    if (node.cost >= bound) continue;
    const uint32_t entry = view.EntryArc(node.state);
    const GraphArc& arc = view.Arcs(entry, entry + 1).front();
    const uint32_t to = NodeOf(arc.next);
    epsilon_.push_back({&arc, from, to, node.cost, 0});
    if (node.cost >= nodes_[to].cost) continue;
    nodes_[to].cost = node.cost;
    improved_.push_back(to);
  }
}

void LatticeSearch::PruneIfDue() {
  const size_t interval = options_.prune_interval;
  const size_t frames_searched = trellis_.num_columns() - 1;
  if (frames_searched % interval != 0) return;
  // Any active node may yet win. Reaching twice as far back half as often thins out the distant
  // past too, and visits a column a logarithmic number of times.
  trellis_.Prune(std::vector<float>(nodes_.size()), options_.lattice_beam,
                 2 * interval << std::countr_zero(frames_searched / interval));
}

// It empties `trellis`. There is a final cost for each node.
Lattice LatticeSearch::MakeRawLattice(Trellis& trellis, std::vector<float> final_costs) const {
  std::vector<float> extra_costs;
  extra_costs.reserve(nodes_.size());
  for (size_t i = 0; i < nodes_.size(); ++i) extra_costs.push_back(nodes_[i].cost + final_costs[i]);
  const float best = std::ranges::min(extra_costs);
  for (size_t i = 0; i < nodes_.size(); ++i) {
    extra_costs[i] -= best;
    if (extra_costs[i] > options_.lattice_beam) final_costs[i] = kInfiniteCost;
  }
  trellis.Prune(std::move(extra_costs), options_.lattice_beam, trellis.num_columns());
  return trellis.TakeLattice(num_frames_, final_costs, options_.search.word_penalty);
}

Hypothesis LatticeSearch::TimeWords(const Lattice& lattice, const WordAligner& aligner) const {
  constexpr double kNoLimit = std::numeric_limits<double>::infinity();
  const Lattice aligned = JoinKnownWords(
      aligner.Align(lattice, kNoLimit, graph_.extra_words()).lattice, aligner.lang(), scales());
  const std::vector<int> best_words = ShortestPath(aligned, scales()).Words();
  Hypothesis hypothesis{.words = {}, .has_times = true};
  for (const auto& [word, begin, end, confidence] :
       WordConfidences(aligned, scales(), best_words, {.minimise_risk = false})) {
    hypothesis.words.push_back({graph_.WordText(word), begin, end, confidence});
  }
  return graph_.Respell(std::move(hypothesis));
}

}  // namespace ossicle
