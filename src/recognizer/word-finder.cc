#include "recognizer/word-finder.h"

#include <utility>

#include "search/greedy.h"
#include "search/score-check.h"
#include "wfst/best-path-search.h"

namespace ossicle {
namespace {

std::vector<SpokenWord> ToSpokenWords(const Hypothesis& hypothesis) {
  std::vector<SpokenWord> words;
  for (const auto& [text, begin, end, confidence] : hypothesis.words) {
    words.push_back({text, begin, end, confidence});
  }
  return words;
}

class SpellingFinder final : public WordFinder {
 public:
  explicit SpellingFinder(Tokenizer tokenizer) : tokenizer_(std::move(tokenizer)) {}

  std::vector<SpokenWord> Find(const Matrix& scores) override {
    return ToSpokenWords(GreedySearch(tokenizer_).Decode(scores));
  }

 private:
  Tokenizer tokenizer_;
};

template <typename GraphSearch>
class GraphFinder final : public WordFinder {
 public:
  GraphFinder(const std::string& directory, const std::string& lang_directory, const auto& options)
      : graph_(DecodingGraph::Read(directory, lang_directory)), search_(graph_, options) {
    check_.RequireGraph(graph_.fst().largest_input(), directory + "/TLG.fst", "");
  }

  std::vector<SpokenWord> Find(const Matrix& scores) override {
    check_.Inspect(scores);
    return ToSpokenWords(search_.Decode(scores));
  }

 private:
  DecodingGraph graph_;
  GraphSearch search_;
  ScoreCheck check_;
};

}  // namespace

std::unique_ptr<WordFinder> NewSpellingFinder(Tokenizer tokenizer) {
  return std::make_unique<SpellingFinder>(std::move(tokenizer));
}

std::unique_ptr<WordFinder> NewGraphFinder(const std::string& directory,
                                           const GraphSearchOptions& options) {
  return std::make_unique<GraphFinder<BestPathSearch>>(directory, "", options);
}

std::unique_ptr<WordFinder> NewTimingGraphFinder(const std::string& directory,
                                                 const std::string& lang_directory,
                                                 const LatticeSearchOptions& options) {
  return std::make_unique<GraphFinder<LatticeSearch>>(directory, lang_directory, options);
}

}  // namespace ossicle
