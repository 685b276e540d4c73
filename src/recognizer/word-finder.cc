#include "recognizer/word-finder.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "lattice/align-words.h"
#include "lattice/confidence.h"
#include "lattice/determinize.h"
#include "lattice/paths.h"
#include "search/greedy.h"
#include "search/score-check.h"
#include "wfst/best-path-search.h"

namespace ossicle {
namespace {

class SpellingFinder final : public WordFinder {
 public:
  explicit SpellingFinder(Speller speller) : speller_(std::move(speller)) {}

  std::vector<SpokenWord> Find(const Matrix& scores) override {
    std::vector<SpokenWord> words;
    for (int frame = 0, end = 0; frame < scores.rows(); frame = end) {
      const int unit = BestColumn(scores.Row(frame));
      float peak = scores(frame, unit);
      for (end = frame + 1; end < scores.rows() && BestColumn(scores.Row(end)) == unit; ++end) {
        peak = std::max(peak, scores(end, unit));
      }
      if (unit == 0) continue;
      if (words.empty() || !speller_.marks_words() || speller_.BeginsWord(unit)) {
        words.emplace_back();
      }
      if (speller_.Letters(unit).empty()) continue;
      SpokenWord& word = words.back();
      if (word.text.empty()) word.begin = frame;
      word.text += speller_.Letters(unit);
      word.end = end;
      word.confidence *= std::exp(peak);
    }
    std::erase_if(words, [](const SpokenWord& word) { return word.text.empty(); });
    return words;
  }

 private:
  Speller speller_;
};

/// What both searches need of a graph directory.
struct GraphDirectory {
  explicit GraphDirectory(const std::string& directory)
      : graph(FlatGraph::Read(directory + "/TLG.fst")), words(ReadWords(directory + "/words.txt")) {
    check.RequireGraph(graph.largest_input(), directory + "/TLG.fst", "");
  }

  FlatGraph graph;
  SymbolTable words;
  ScoreCheck check;
};

template <typename Result>
Result RequirePath(std::optional<Result> found) {
  if (!found) throw Skip("without a path", "no path of the graph fits it. Try a wider --beam.");
  return std::move(*found);
}

class GraphFinder final : public WordFinder {
 public:
  GraphFinder(const std::string& directory, const SearchOptions& options)
      : directory_(directory), search_(directory_.graph, options) {}

  std::vector<SpokenWord> Find(const Matrix& scores) override {
    directory_.check.Inspect(scores);
    const BestPath path = RequirePath(search_.Decode(scores));
    std::vector<SpokenWord> words;
    words.reserve(path.words.size());
    for (const int word : path.words) words.push_back({.text = directory_.words.Symbol(word)});
    return words;
  }

 private:
  GraphDirectory directory_;
  BestPathSearch search_;
};

class TimingGraphFinder final : public WordFinder {
 public:
  TimingGraphFinder(const std::string& directory, const std::string& lang_directory,
                    const LatticeSearchOptions& options)
      : directory_(directory),
        lang_(Lang::Read(lang_directory)),
        aligner_(lang_),
        options_(options),
        search_(directory_.graph, options) {
    for (const Pronunciation& entry : lang_.lexicon().pronunciations) {
      if (directory_.words.Find(entry.word) != lang_.WordId(entry)) {
        throw Error("{} was not built from {}: they number the word \"{}\" differently.", directory,
                    lang_directory, entry.word);
      }
    }
  }

  std::vector<SpokenWord> Find(const Matrix& scores) override {
    directory_.check.Inspect(scores);
    const Weighing weighing{.acoustic_scale = options_.search.acoustic_scale};
    const Lattice distinct = Determinize(RequirePath(search_.Decode(scores)).lattice,
                                         weighing.acoustic_scale, {.beam = options_.lattice_beam})
                                 .lattice;
    const Lattice aligned =
        aligner_.Align(distinct, std::numeric_limits<double>::infinity()).lattice;
    std::vector<SpokenWord> words;
    for (const TimedWord& word :
         WordConfidences(aligned, weighing, ShortestPath(aligned, weighing).Words(),
                         {.minimise_risk = false})) {
      words.push_back({directory_.words.Symbol(word.word), word.begin, word.end, word.confidence});
    }
    return words;
  }

 private:
  GraphDirectory directory_;
  Lang lang_;
  WordAligner aligner_;
  LatticeSearchOptions options_;
  LatticeSearch search_;
};

}  // namespace

std::unique_ptr<WordFinder> NewSpellingFinder(Speller speller) {
  return std::make_unique<SpellingFinder>(std::move(speller));
}

std::unique_ptr<WordFinder> NewGraphFinder(const std::string& directory,
                                           const SearchOptions& options) {
  return std::make_unique<GraphFinder>(directory, options);
}

std::unique_ptr<WordFinder> NewTimingGraphFinder(const std::string& directory,
                                                 const std::string& lang_directory,
                                                 const LatticeSearchOptions& options) {
  return std::make_unique<TimingGraphFinder>(directory, lang_directory, options);
}

}  // namespace ossicle
