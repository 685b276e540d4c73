#include <algorithm>
#include <utility>

#include "fuzz/target.h"
#include "graph/ctc-graph.h"
#include "graph/fst-file.h"
#include "graph/lexicon-graph.h"
#include "lang/units.h"
#include "lm/arpa.h"
#include "support/matrices.h"
#include "wfst/best-path-search.h"

namespace ossicle::fuzz {
namespace {

void TrySearch(FlatGraph fst) {
  constexpr int kMaxInputs = 1000;
  if (fst.largest_input() > kMaxInputs) return;
  const Matrix scores = RandomMatrix(/*rows=*/5, std::max(1, fst.largest_input()), /*seed=*/1);
  const DecodingGraph graph(std::move(fst));
  try {
    BestPathSearch(graph, {}, BestPathSearch::Keep::kWordsAndAlignment).Decode(scores);
  } catch (const Skip&) {
    return;  // A sound graph may have no path of this length.
  }
}

}  // namespace

void Arpa(std::string_view bytes) {
  const NgramModel model = ReadArpa(Scratch().Write("input", bytes));
  WriteArpa(model, Scratch().Path("copy"));
  const NgramModel copy = Surely([] { return ReadArpa(Scratch().Path("copy")); });
  Require(copy.num_ngrams() == model.num_ngrams(), "a model keeps its n-grams");

  static const Lang lang({{"A", "B"}, {{"a", {1}}, {"ab", {1, 2}}, {"b", {2}}}}, "");
  WriteFst(MakeDecodingGraph(lang, model), Scratch().Path("graph"), ArcOrder::kAny);
  TrySearch(FlatGraph::ReadUnmapped(Scratch().Path("graph")));
}

void LexiconFile(std::string_view bytes) {
  const std::string path = Scratch().Write("input", bytes);
  const LexiconFormat format = {.spell_bare_words = bytes.size() % 2 == 0};
  const Lang lang(ReadLexicon(path, format), "");
  lang.Write(Scratch().Path("lang"));
  const Lang copy = Surely([] { return Lang::Read(Scratch().Path("lang")); });
  Require(copy.lexicon().units == lang.lexicon().units &&
              copy.words().size() == lang.words().size() &&
              copy.disambiguators() == lang.disambiguators(),
          "a lang directory reads back as it was written");

  MakeLexiconGraph(lang);
  std::vector<GraphArc> loops;
  for (int word = 1; word + 1 < lang.words().size(); ++word) loops.push_back({word, word, 1, 0});
  TrySearch(ExpandCtc(ComposeLexicon(lang, FlatGraph({loops}, {0}))));
}

void Symbols(std::string_view bytes) {
  const std::string path = Scratch().Write("input", bytes);
  SymbolTable table = SymbolTable::Read(path);
  table.Write(Scratch().Path("copy"));
  const SymbolTable copy = Surely([] { return SymbolTable::Read(Scratch().Path("copy")); });
  Require(copy.Ids() == table.Ids(), "a table keeps its ids");
  for (const int id : table.Ids()) {
    Require(copy.Symbol(id) == table.Symbol(id), "a table keeps its symbols");
  }
  Require(table.FindOrAdd("new") >= 0, "a new symbol gets an id");
  ReadUnits(path);
}

void Graph(std::string_view bytes) {
  const FlatGraph graph = FlatGraph::ReadUnmapped(Scratch().Write("input", bytes));
  WriteFst(graph, Scratch().Path("copy"), ArcOrder::kAny);
  const FlatGraph copy = Surely([] { return FlatGraph::ReadUnmapped(Scratch().Path("copy")); });
  Require(copy.num_states() == graph.num_states() && copy.num_arcs() == graph.num_arcs(),
          "a graph keeps its states and arcs");
  TrySearch(graph);
}

}  // namespace ossicle::fuzz
