#include "graph/ctc-graph.h"

#include <algorithm>
#include <numbers>

#include "graph/grammar.h"
#include "graph/lexicon-graph.h"
#include "lang/units.h"
#include "lm/pair-index.h"

namespace ossicle {
namespace {

/// Splits each state by the token of the last frame, which is the one unit that cannot come next.
///
/// A state with N arcs that follows N units would become N x N arcs. So the arcs of a wide state
/// are cut into blocks. A copy repeats only the block of its forbidden unit, and reaches the others
/// through two chains of epsilon arcs that all copies share: one runs down the blocks, and one up.
class CtcExpander {
 public:
  explicit CtcExpander(const FlatGraph& source) : source_(source) {}

  FlatGraph Build() {
    FlatGraph graph;
    graph.SetStart(After(source_.start(), kBlankToken));
    for (int state = 0; state < states_.size(); ++state) {
      const auto [origin, role] = states_[state];
      arcs_.clear();
      if (role > 0) {
        AddCopyArcs(origin, role, state);
      } else {
        AddLinkArcs(origin, ~role / 2, static_cast<Direction>(~role % 2));
      }
      graph.SetArcs(graph.AddState(role > 0 ? source_.FinalCost(origin) : kInfiniteCost), arcs_);
    }
    return graph;
  }

 private:
  enum Direction { kDown, kUp };

  // Above any set of phones or any alphabet, whose graphs are faster to search without chains.
  static constexpr size_t kWidestUncut = 128;
  static constexpr int kBlockSize = 32;

  int After(int origin, int token) { return states_.FindOrAdd({origin, token}); }

  void AddCopyArcs(int origin, int last_token, int self) {
    for (const GraphArc& arc : source_.EpsilonArcs(origin)) {
      arcs_.push_back({0, arc.output, arc.cost, After(arc.next, last_token)});
    }
    arcs_.push_back({kBlankToken, 0, 0, After(origin, kBlankToken)});
    if (last_token != kBlankToken) arcs_.push_back({last_token, 0, 0, self});

    const std::span<const GraphArc> units = source_.EmittingArcs(origin);
    if (last_token == kBlankToken || units.size() <= kWidestUncut) {
      AddUnitArcs(units, last_token);
      return;
    }
    const auto place =
        std::partition_point(units.begin(), units.end() - 1,
                             [&](const GraphArc& arc) { return arc.input < last_token; });
    const int block = static_cast<int>(place - units.begin()) / kBlockSize;
    AddUnitArcs(Block(origin, block), last_token);
    AddChainArc(origin, block, kDown);
    AddChainArc(origin, block, kUp);
  }

  void AddLinkArcs(int origin, int block, Direction direction) {
    AddUnitArcs(Block(origin, block), kBlankToken);
    AddChainArc(origin, block, direction);
  }

  void AddUnitArcs(std::span<const GraphArc> units, int forbidden_token) {
    for (const GraphArc& arc : units) {
      if (arc.input == forbidden_token) continue;
      arcs_.push_back({arc.input, arc.output, arc.cost, After(arc.next, arc.input)});
    }
  }

  void AddChainArc(int origin, int from_block, Direction direction) {
    const int block = direction == kUp ? from_block + 1 : from_block - 1;
    if (block < 0 || block * kBlockSize >= std::ssize(source_.EmittingArcs(origin))) return;
    arcs_.push_back({0, 0, 0, states_.FindOrAdd({origin, ~(2 * block + direction)})});
  }

  std::span<const GraphArc> Block(int origin, int block) const {
    const std::span<const GraphArc> rest = source_.EmittingArcs(origin).subspan(block * kBlockSize);
    return rest.first(std::min<size_t>(kBlockSize, rest.size()));
  }

  const FlatGraph& source_;
  // A state of the source, and a role: the last token for a copy, or for a link of a chain the
  // complement of 2 x block + direction, which is negative.
  PairIndex states_;
  std::vector<GraphArc> arcs_;
};

}  // namespace

FlatGraph ExpandCtc(const FlatGraph& graph) { return CtcExpander(graph).Build(); }

FlatGraph MakeTokenGraph(const Lang& lang) {
  std::vector<GraphArc> loops;
  for (int unit = 1; unit <= lang.num_units(); ++unit) {
    loops.push_back({TokenOfUnit(unit), TokenOfUnit(unit), 0, 0});
  }
  for (int k = 0; k <= lang.last_disambiguator(); ++k) {
    loops.push_back({0, lang.DisambiguationToken(k), 0, 0});
  }
  return ExpandCtc(FlatGraph({loops}, {0}));
}

FlatGraph MakeDecodingGraph(const Lang& lang, NgramModel model, double lm_weight) {
  // Each stage is freed as soon as the next one exists.
  FlatGraph graph = MakeGrammar(NgramModel(std::move(model)), lang.words(),
                                {.cost_of_decade = lm_weight * std::numbers::ln10});
  graph = ComposeLexicon(lang, graph);
  return ExpandCtc(graph);
}

}  // namespace ossicle
