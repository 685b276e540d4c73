#include "wfst/best-path-search.h"

#include <algorithm>
#include <limits>

#include "wfst/input-costs.h"
#include "wfst/search-failure.h"

namespace ossicle {
namespace {

/// What a loop that is now at `items[index]` will reach by the time a fetch from memory is done.
template <typename T>
const T& Ahead(std::span<T> items, size_t index) {
  constexpr size_t kDistance = 12;
  return items[std::min(index + kDistance, items.size() - 1)];
}

}  // namespace

BestPathSearch::BestPathSearch(const DecodingGraph& graph, const GraphSearchOptions& options,
                               Keep keep)
    : graph_(graph),
      options_(options),
      keep_alignment_(keep == Keep::kWordsAndAlignment),
      skipper_(options.blank_skip),
      token_number_of_state_(graph_.num_states()),
      cost_of_input_(graph_.largest_input() + 1) {
  options_.Check();
}

void BestPathSearch::SetPhrases(const std::shared_ptr<const PhraseSet>& phrases) {
  graph_.SetPhrases(phrases);
  ClearTokens();
  token_number_of_state_.Reserve(graph_.num_states());
  cost_of_input_.resize(graph_.largest_input() + 1);
}

void BestPathSearch::Begin() {
  num_frames_ = 0;
  skipper_ = BlankSkipper(options_.blank_skip);
  searched_frames_.clear();
  best_path_ = {};
  traceback_.Clear();
  cost_offset_ = 0;
  ClearTokens();
  candidates_.Clear();
  Candidate* first = candidates_.ReserveMore(1);
  *first = {{0, 0, 0, graph_.start()}, Traceback::kEmptyPath};
  candidates_.SetEnd(first + 1);
  graph_.Visit([&](auto view) {
    Recombine(view, kInfiniteCost);
    FollowEpsilonArcs(view, kInfiniteCost);
  });
}

void BestPathSearch::Advance(const Matrix& scores) {
  RequireColumns(graph_.largest_input(), scores);
  for (int row = 0; row < scores.rows() && !tokens_.empty(); ++row, ++num_frames_) {
    if (skipper_.Skips(scores.Row(row))) continue;
    if (keep_alignment_) searched_frames_.push_back(num_frames_);
    graph_.Visit([&](auto view) { AdvanceFrame(view, scores.Row(row)); });
  }
}

Hypothesis BestPathSearch::PartialResult() const {
  if (tokens_.empty()) return {};
  const Token best = std::ranges::min(tokens_.items(), {}, &Token::cost);
  return graph_.ToHypothesis(traceback_.Labels(best.path, &Traceback::Step::output));
}

Hypothesis BestPathSearch::Finish() {
  graph_.base().RequireIntact();
  if (tokens_.empty()) ThrowNoPath();
  const bool reached_final = std::ranges::any_of(tokens_.items(), [&](const Token& token) {
    return graph_.FinalCost(token.state) < kInfiniteCost;
  });
  const auto total_cost = [&](const Token& token) {
    return token.cost + (reached_final ? graph_.FinalCost(token.state) : 0);
  };
  const Token best = std::ranges::min(tokens_.items(), {}, total_cost);
  best_path_ = {.words = traceback_.Labels(best.path, &Traceback::Step::output),
                .alignment = {},
                .cost = cost_offset_ + total_cost(best),
                .num_frames = num_frames_,
                .reached_final = reached_final};
  if (keep_alignment_) {
    best_path_.alignment = FillSkipped(traceback_.Labels(best.path, &Traceback::Step::input),
                                       searched_frames_, num_frames_);
  }
  return graph_.ToHypothesis(best_path_.words);
}

template <typename View>
void BestPathSearch::AdvanceFrame(View view, std::span<const float> frame) {
  if (traceback_.CollectionDue()) traceback_.CollectGarbage(tokens_.items());
  SetInputCosts(frame, options_.acoustic_scale, cost_of_input_);
  const Token best = std::ranges::min(tokens_.items(), {}, &Token::cost);
  const auto [token_cutoff, beam] = pruner_.GetCutoff(tokens_.items(), best.cost, options_);
  ChooseEmittingSources(view, token_cutoff, best.cost);
  cost_offset_ += best.cost;

  // The best token's successors bound the cutoff before any candidate is made.
  float cutoff = kInfiniteCost;
  for (const GraphArc& arc : EmittingArcs(view, best.state)) {
    cutoff =
        std::min(cutoff, ArcCost(arc, options_.word_penalty) + cost_of_input_[arc.input] + beam);
  }
  cutoff = Expand(view, cutoff, beam);
  ClearTokens();
  Recombine(view, cutoff);
  FollowEpsilonArcs(view, cutoff);
}

template <typename View>
void BestPathSearch::ChooseEmittingSources(View view, float cutoff, float best_cost) {
  sources_.Clear();
  Source* out = sources_.ReserveMore(tokens_.size());
  for (const Token& token : tokens_.items()) {
    const GraphState& state = view.State(token.state);
    *out = {state.first_emitting, state.end, token.cost - best_cost, token.path};
    out += token.cost < cutoff;
  }
  sources_.SetEnd(out);
}

template <typename View>
void BestPathSearch::ChooseEpsilonSources(View view, BestEntries& entries) {
  const std::span<const Token> tokens = tokens_.items();
  sources_.Clear();
  Source* out = sources_.ReserveMore(improved_.size());
  for (const uint32_t index : improved_.items()) {
    const Token& token = tokens[index];
    const GraphState& state = view.State(token.state);
    *out = {state.begin, state.first_emitting, token.cost, token.path};
    out += state.begin != state.first_emitting;
    if constexpr (View::kHasPhrases) {
      // One branch, which is seldom taken.
      const float entry_cost = state.final_cost < kInfiniteCost ? token.cost : kInfiniteCost;
      if (entry_cost < entries.bound() && view.IsBetweenWords(token.state)) {
        entries.Add(view, token.state, token.cost, token.path);
      }
    }
  }
  sources_.SetEnd(out);
}

// Makes candidates from the sources. Returns the cutoff, lowered to `beam` above the best of them.
template <typename View>
float BestPathSearch::Expand(View view, float cutoff, float beam) {
  const float* const cost_of_input = cost_of_input_.data();
  const float word_penalty = options_.word_penalty;
  const std::span<const Source> sources = sources_.items();
  candidates_.Clear();
  for (size_t i = 0; i < sources.size(); ++i) {
    const Source& later = Ahead(sources, i);
    const std::span<const GraphArc> later_arcs = view.Arcs(later.first_arc, later.end_arc);
    __builtin_prefetch(later_arcs.data());
    __builtin_prefetch(later_arcs.data() + later_arcs.size());

    const Source source = sources[i];
    Candidate* out = candidates_.ReserveMore(source.end_arc - source.first_arc);
    for (const GraphArc& arc : view.Arcs(source.first_arc, source.end_arc)) {
      const float cost = source.cost + ArcCost(arc, word_penalty) + cost_of_input[arc.input];
      out->arc = arc;
      out->arc.cost = cost;
      out->path = source.path;
      out += cost < cutoff;
      cutoff = std::min(cutoff, cost + beam);
    }
    candidates_.SetEnd(out);
  }
  return cutoff;
}

void BestPathSearch::ClearTokens() {
  first_token_number_ += tokens_.size();
  tokens_.Clear();
  // A frame has fewer than 2^31 tokens, so their numbers never wrap round.
  if (first_token_number_ > std::numeric_limits<int32_t>::max()) {
    token_number_of_state_ = StateIndex(graph_.num_states());
    first_token_number_ = 1;
  }
}

// Gives each state the best of its token and its candidates, and lists the tokens that gained.
template <typename View>
void BestPathSearch::Recombine(View view, float cutoff) {
  const std::span<const Candidate> candidates = candidates_.items();
  uint32_t* const number_of_state = token_number_of_state_.data();
  const uint32_t first_number = first_token_number_;
  uint32_t num_tokens = tokens_.size();
  Token* const tokens = tokens_.ReserveMore(candidates.size() + 1) - num_tokens;
  improved_.Clear();
  uint32_t* improved = improved_.ReserveMore(candidates.size());

  for (size_t i = 0; i < candidates.size(); ++i) {
    __builtin_prefetch(number_of_state + Ahead(candidates, i).arc.next);
    __builtin_prefetch(&view.State(Ahead(candidates, i).arc.next));

    const auto& [arc, path] = candidates[i];
    if (arc.cost >= cutoff) continue;
    tokens[num_tokens].cost = kInfiniteCost;
    const uint32_t index = std::min(number_of_state[arc.next] - first_number, num_tokens);
    number_of_state[arc.next] = first_number + index;
    num_tokens += index == num_tokens;
    if (arc.cost >= tokens[index].cost) continue;
    const int32_t input = keep_alignment_ ? arc.input : 0;
    tokens[index] = {arc.next, arc.cost,
                     (input | arc.output) != 0 ? traceback_.Extend(path, input, arc.output) : path};
    *improved++ = index;
  }
  tokens_.SetEnd(tokens + num_tokens);
  improved_.SetEnd(improved);
}

// Bellman-Ford, since a back-off arc can have a negative cost.
template <typename View>
void BestPathSearch::FollowEpsilonArcs(View view, float cutoff) {
  BestEntries entries;
  const auto follow_sources = [&] {
    Expand(view, cutoff, kInfiniteCost);
    Recombine(view, cutoff);
  };
  const auto follow_improved = [&] {
    // The graph has no negative cycle, but rounding can tip one that costs nothing.
    for (size_t round = 0; !improved_.empty() && round <= tokens_.size(); ++round) {
      ChooseEpsilonSources(view, entries);
      follow_sources();
    }
  };
  follow_improved();
  if constexpr (View::kHasPhrases) {
    sources_.Clear();
    Source* out = sources_.ReserveMore(entries.entries().size());
    for (const auto& [arc, cost, path] : entries.entries()) *out++ = {arc, arc + 1, cost, path};
    sources_.SetEnd(out);
    follow_sources();
    follow_improved();  // No epsilon leads back from there into the graph.
  }
}

}  // namespace ossicle
