#include "graph/lexicon-graph.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <tuple>
#include <unordered_map>

#include "lang/fragments.h"
#include "lang/units.h"

namespace ossicle {
namespace {

constexpr float kSpaceChoiceCost = std::numbers::ln2_v<float>;

/// One pronunciation of the word on one arc of the grammar.
struct WordPath {
  const std::vector<int>* units;
  int word;
  double cost;
  int next;
};

double LogSumCost(std::span<const WordPath> paths) {
  double best = paths[0].cost;
  for (const WordPath& path : paths) best = std::min(best, path.cost);
  double sum = 0;
  for (const WordPath& path : paths) sum += std::exp(best - path.cost);
  return best - std::log(sum);
}

/// Determinising L o G gives, for each state of G, the prefix tree of the words that leave it.
/// Building those trees from the leaves up, and sharing equal states as they appear, reaches that
/// result without ever holding the larger graphs in between.
class LexiconComposer {
 public:
  LexiconComposer(const Lang& lang, const FlatGraph& grammar)
      : lang_(lang),
        grammar_(grammar),
        pronunciations_(lang.words().size()),
        within_word_(FindWithinWordState()),
        requires_space_(lang.space_unit() != 0 && within_word_ != kUnreached),
        roots_(grammar.num_states(), kUnreached),
        word_ends_(requires_space_ ? grammar.num_states() : 0, kUnreached) {
    for (int word = 1; word < lang.words().size(); ++word) {
      pronunciations_[word] = lang.lexicon().Find(lang.words().Symbol(word));
    }
  }

  FlatGraph Build() && {
    graph_.SetStart(requires_space_ ? Root(grammar_.start()) : BeforeWord(grammar_.start()));
    while (!waiting_.empty()) {
      const int grammar_state = waiting_.back();
      waiting_.pop_back();
      AddTree(grammar_state);
    }
    return std::move(graph_);
  }

 private:
  static constexpr int kUnreached = -1;

  /// The state of the grammar that every fragment leads to, if it has any.
  int FindWithinWordState() const {
    if (!HasOpenVocabulary(lang_.lexicon())) return kUnreached;
    for (int state = 0; state < grammar_.num_states(); ++state) {
      for (const GraphArc& arc : grammar_.EmittingArcs(state)) {
        if (ParseFragment(lang_.words().Symbol(arc.input))) return arc.next;
      }
    }
    return kUnreached;
  }

  /// The state where the words that leave a state of the grammar begin.
  int Root(int grammar_state) {
    if (roots_[grammar_state] == kUnreached) {
      roots_[grammar_state] = graph_.AddState(grammar_.FinalCost(grammar_state));
      waiting_.push_back(grammar_state);
    }
    return roots_[grammar_state];
  }

  int BeforeWord(int grammar_state) {
    const int root = Root(grammar_state);
    if (lang_.space_unit() == 0 || grammar_state == within_word_) return root;
    if (requires_space_) return WordEnd(grammar_state, root);
    return SharedState(
        std::array{GraphArc{0, 0, kSpaceChoiceCost, root},
                   GraphArc{TokenOfUnit(lang_.space_unit()), 0, kSpaceChoiceCost, root}});
  }

  /// Only the end of the sentence or a space can follow.
  int WordEnd(int grammar_state, int root) {
    int& state = word_ends_[grammar_state];
    if (state == kUnreached) {
      state = graph_.AddState(FinalCostWithBackoff(grammar_state));
      graph_.SetArcs(state, std::array{GraphArc{TokenOfUnit(lang_.space_unit()), 0, 0, root}});
    }
    return state;
  }

  float FinalCostWithBackoff(int grammar_state) const {
    float cost = grammar_.FinalCost(grammar_state);
    for (const GraphArc& backoff : grammar_.EpsilonArcs(grammar_state)) {
      cost = std::min(cost, backoff.cost + FinalCostWithBackoff(backoff.next));
    }
    return cost;
  }

  void AddTree(int grammar_state) {
    std::vector<WordPath> paths;
    for (const GraphArc& arc : grammar_.EmittingArcs(grammar_state)) {
      for (const Pronunciation& entry : pronunciations_[arc.input]) {
        paths.push_back({&entry.units, arc.output, arc.cost - std::log(entry.probability),
                         BeforeWord(arc.next)});
      }
    }
    std::sort(paths.begin(), paths.end(), [](const WordPath& a, const WordPath& b) {
      return std::tie(*a.units, a.word) < std::tie(*b.units, b.word);
    });
    std::vector<GraphArc> arcs = Branches(paths, 0, 0, false);
    const bool is_within_word = grammar_state == within_word_;
    if (requires_space_ && !is_within_word) {
      const GraphArc more_space{TokenOfUnit(lang_.space_unit()), 0, 0, roots_[grammar_state]};
      arcs.insert(std::ranges::lower_bound(arcs, more_space.input, {}, &GraphArc::input),
                  more_space);
    }
    for (const GraphArc& backoff : grammar_.EpsilonArcs(grammar_state)) {
      // Backing off from within a word ends it.
      const int next = is_within_word ? BeforeWord(backoff.next) : Root(backoff.next);
      arcs.push_back({0, 0, backoff.cost, next});
    }
    graph_.SetArcs(roots_[grammar_state], arcs);
  }

  /// The arcs of the state that sorted `paths` reach by the `depth` units that they share. On the
  /// way there `paid` was charged, and the word may have been put out.
  std::vector<GraphArc> Branches(std::span<const WordPath> paths, size_t depth, double paid,
                                 bool word_is_out) {
    std::vector<GraphArc> arcs;
    for (; !paths.empty() && paths[0].units->size() == depth; paths = paths.subspan(1)) {
      arcs.push_back({0, word_is_out ? 0 : paths[0].word, static_cast<float>(paths[0].cost - paid),
                      paths[0].next});
    }
    while (!paths.empty()) {
      const WordPath& first = paths[0];
      const int unit = (*first.units)[depth];
      const auto has_unit = [&](const WordPath& path) { return (*path.units)[depth] == unit; };
      const auto has_word = [&](const WordPath& path) { return path.word == first.word; };
      const std::span branch(paths.begin(), std::find_if_not(paths.begin(), paths.end(), has_unit));
      const bool one_word = std::all_of(branch.begin(), branch.end(), has_word);
      const bool word_ends = branch.size() == 1 && first.units->size() == depth + 1;
      const double cost = LogSumCost(branch);
      arcs.push_back(
          {TokenOfUnit(unit), one_word && !word_is_out ? first.word : 0,
           static_cast<float>(cost - paid),
           word_ends ? first.next : SharedState(Branches(branch, depth + 1, cost, one_word))});
      paths = paths.subspan(branch.size());
    }
    return arcs;
  }

  /// The state that has just these arcs, of which the epsilons come first.
  int SharedState(std::span<const GraphArc> arcs) {
    const size_t hash = std::hash<std::string_view>()(
        {reinterpret_cast<const char*>(arcs.data()), arcs.size_bytes()});
    for (auto [entry, end] = states_by_hash_.equal_range(hash); entry != end; ++entry) {
      const std::span<const GraphArc> other = graph_.Arcs(entry->second);
      if (std::equal(arcs.begin(), arcs.end(), other.begin(), other.end())) return entry->second;
    }
    const int state = graph_.AddState();
    graph_.SetArcs(state, arcs);
    states_by_hash_.emplace(hash, state);
    return state;
  }

  const Lang& lang_;
  const FlatGraph& grammar_;
  std::vector<std::span<const Pronunciation>> pronunciations_;  // For each word id.
  int within_word_;
  bool requires_space_;
  FlatGraph graph_;
  std::unordered_multimap<size_t, int> states_by_hash_;
  std::vector<int> roots_;      // For each state of the grammar.
  std::vector<int> word_ends_;  // The same, if a space is required.
  std::vector<int> waiting_;    // States of the grammar that have a root but no tree yet.
};

}  // namespace

FlatGraph MakeLexiconGraph(const Lang& lang) {
  FlatGraph graph;
  const auto chain = [&](std::span<const int> tokens, int next) {
    for (; !tokens.empty(); tokens = tokens.first(tokens.size() - 1)) {
      const int state = graph.AddState();
      graph.SetArcs(state, std::array{GraphArc{tokens.back(), 0, 0, next}});
      next = state;
    }
    return next;
  };

  const int root = graph.AddState(0);
  if (lang.space_unit() != 0) {
    const int after_space =
        chain(std::array{lang.DisambiguationToken(lang.last_disambiguator())}, root);
    graph.SetStart(graph.AddState());
    graph.SetArcs(graph.start(), std::array{GraphArc{0, 0, kSpaceChoiceCost, root},
                                            GraphArc{TokenOfUnit(lang.space_unit()), 0,
                                                     kSpaceChoiceCost, after_space}});
  }

  const int backoff_word = lang.words().size() - 1;
  std::vector<GraphArc> first_arcs = {{lang.DisambiguationToken(0), backoff_word, 0, root}};
  for (size_t i = 0; const Pronunciation& entry : lang.lexicon().pronunciations) {
    std::vector<int> tokens(entry.units.size());
    std::transform(entry.units.begin(), entry.units.end(), tokens.begin(), TokenOfUnit);
    if (const int k = lang.disambiguators()[i++]) tokens.push_back(lang.DisambiguationToken(k));
    first_arcs.push_back({tokens[0], lang.WordId(entry),
                          static_cast<float>(0 - std::log(entry.probability)),
                          chain(std::span(tokens).subspan(1), graph.start())});
  }
  graph.SetArcs(root, first_arcs);
  return graph;
}

FlatGraph ComposeLexicon(const Lang& lang, const FlatGraph& grammar) {
  return LexiconComposer(lang, grammar).Build();
}

}  // namespace ossicle
