#include "graph/ctc-graph.h"

#include <gmock/gmock.h>

#include <cmath>
#include <map>
#include <numbers>

#include "base/random.h"
#include "graph/grammar.h"
#include "lang/fragments.h"
#include "lang/tokenizer.h"
#include "lang/units.h"
#include "lm/kneser-ney.h"
#include "support/files.h"
#include "support/open-langs.h"

namespace ossicle {
namespace {

using testing::ElementsAre;
using testing::Key;
using Sequence = std::vector<int>;
using Readings = std::map<Sequence, double>;

void Follow(const FlatGraph& graph, int state, std::span<const int> input, const Sequence& output,
            double cost, Readings& readings) {
  if (input.empty() && graph.FinalCost(state) != kInfiniteCost) {
    double& best = readings.try_emplace(output, kInfiniteCost).first->second;
    best = std::min(best, cost + graph.FinalCost(state));
  }
  for (const GraphArc& arc : graph.Arcs(state)) {
    const bool is_disambiguation_loop = arc.input == 0 && arc.next == state;
    if (is_disambiguation_loop || (arc.input != 0 && (input.empty() || arc.input != input[0])))
      continue;
    Sequence longer = output;
    if (arc.output != 0) longer.push_back(arc.output);
    Follow(graph, arc.next, input.subspan(arc.input != 0), longer, cost + arc.cost, readings);
  }
}

/// Every output that the graph gives for `input`, with its least cost.
Readings Transduce(const FlatGraph& graph, const Sequence& input) {
  Readings readings;
  Follow(graph, graph.start(), input, {}, 0, readings);
  return readings;
}

/// All sequences of up to `longest` symbols.
std::vector<Sequence> AllSequences(const Sequence& symbols, size_t longest) {
  std::vector<Sequence> all(1);
  for (size_t i = 0; all[i].size() < longest; ++i) {
    for (const int symbol : symbols) {
      all.push_back(all[i]);
      all.back().push_back(symbol);
    }
  }
  return all;
}

Sequence Collapse(Sequence frames) {
  frames.erase(std::unique(frames.begin(), frames.end()), frames.end());
  std::erase(frames, kBlankToken);
  return frames;
}

/// Word k is unit k.
Lang LangOfUnits(int num_units) {
  Lexicon lexicon;
  for (int unit = 1; unit <= num_units; ++unit) {
    lexicon.units.push_back(fmt::format("u{:04}", unit));
    lexicon.pronunciations.push_back({lexicon.units.back(), {unit}});
  }
  return {lexicon, ""};
}

Lang LangOf(std::string_view lexicon, const DictOptions& options = {}) {
  const TemporaryFolder dict;
  dict.Write("lexicon.txt", lexicon);
  return Lang::FromDict(dict.Path(), options);
}

NgramModel RandomModel(const Lang& lang, int order, int num_sentences) {
  KneserNeyEstimator estimator(order);
  const std::vector<Pronunciation>& entries = lang.lexicon().pronunciations;
  for (const Pronunciation& entry : entries) estimator.AddWord(entry.word);
  Random random(order);
  for (int i = 0; i < num_sentences; ++i) {
    std::string line;
    for (int left = random.Integer(1, 4); left > 0; --left) {
      line += entries[random.Integer(0, static_cast<int>(entries.size()) - 1)].word + ' ';
    }
    estimator.AddSentence(line);
  }
  return std::move(estimator).Estimate();
}

double ModelCost(const NgramModel& model, const Lang& lang, const Sequence& sentence) {
  Sequence history = {NgramModel::kStart};
  double log_prob = 0;
  for (const int id : sentence) {
    const int word = model.FindWord(lang.words().Symbol(id));
    log_prob += model.LogProb(history, word);
    history.push_back(word);
  }
  return -std::numbers::ln10 * (log_prob + model.LogProb(history, NgramModel::kEnd));
}

/// Every way to cut `tokens` into pronunciations and optional spaces, with its least cost.
void Segment(const Lang& lang, std::span<const int> tokens, const Sequence& words, double cost,
             bool may_be_space, Readings& readings) {
  if (may_be_space && lang.space_unit() != 0) {
    cost += std::numbers::ln2;
    if (!tokens.empty() && tokens[0] == TokenOfUnit(lang.space_unit())) {
      Segment(lang, tokens.subspan(1), words, cost, false, readings);
    }
  }
  if (tokens.empty()) {
    double& best = readings.try_emplace(words, cost).first->second;
    best = std::min(best, cost);
  }
  for (const Pronunciation& entry : lang.lexicon().pronunciations) {
    const auto spells = [](int unit, int token) { return TokenOfUnit(unit) == token; };
    if (entry.units.size() > tokens.size() ||
        !std::equal(entry.units.begin(), entry.units.end(), tokens.begin(), spells)) {
      continue;
    }
    Sequence longer = words;
    longer.push_back(lang.WordId(entry));
    Segment(lang, tokens.subspan(entry.units.size()), longer, cost - std::log(entry.probability),
            true, readings);
  }
}

/// The graph must read each sequence of frames as just the sentences that spell its units, at the
/// costs of their pronunciations plus `sentence_cost`.
template <typename SentenceCost>
void ExpectExactReadings(const Lang& lang, const NgramModel& model, const Sequence& tokens,
                         size_t longest, SentenceCost sentence_cost) {
  const FlatGraph graph = MakeDecodingGraph(lang, model);
  for (const Sequence& frames : AllSequences(tokens, longest)) {
    Readings expected;
    Segment(lang, Collapse(frames), {}, 0, true, expected);
    const Readings actual = Transduce(graph, frames);
    ASSERT_EQ(actual.size(), expected.size()) << testing::PrintToString(frames);
    for (const auto& [sentence, cost] : expected) {
      ASSERT_NEAR(actual.at(sentence), cost + sentence_cost(sentence), 1e-4);
    }
  }
}

void ExpectBigramCosts(const Lang& lang, int num_sentences, const Sequence& tokens,
                       size_t longest) {
  const NgramModel model = RandomModel(lang, 2, num_sentences);
  ExpectExactReadings(lang, model, tokens, longest,
                      [&](const Sequence& sentence) { return ModelCost(model, lang, sentence); });
}

// Variants, homophones, probabilities, prefixes, and a unit twice in a row.
constexpr std::string_view kAwkwardLexicon =
    "A a\nA(2) 0.5 b c\nAA a a\nAB a b\nAB(2) 0.25 a c\nABBY a b\nABC a b c\nCB c b\n";

TEST(TokenGraphTest, CollapsesEverySequenceOfFramesAsCtcDoes) {
  const FlatGraph graph = MakeTokenGraph(LangOfUnits(3));
  for (const Sequence& frames : AllSequences({1, 2, 3, 4}, 6)) {
    ASSERT_EQ(Transduce(graph, frames), (Readings{{Collapse(frames), 0}}));
  }
}

TEST(TokenGraphTest, IsExactForEveryPairOfManyUnits) {
  constexpr int kUnits = 130;
  const FlatGraph graph = MakeTokenGraph(LangOfUnits(kUnits));
  for (int first = 1; first <= TokenOfUnit(kUnits); ++first) {
    for (int second = 1; second <= TokenOfUnit(kUnits); ++second) {
      ASSERT_THAT(Transduce(graph, {first, second}), ElementsAre(Key(Collapse({first, second}))));
    }
  }
}

TEST(TokenGraphTest, GrowsLinearlyWithTheUnits) {
  const Lang lang = LangOfUnits(5000);
  EXPECT_LT(MakeTokenGraph(lang).num_arcs(), 50 * 5000);
  EXPECT_LT(MakeDecodingGraph(lang, RandomModel(lang, 2, 2000)).num_arcs(), 50 * 5000);
}

TEST(DecodingGraphTest, CostsAreThoseOfTheLexiconAndABigram) {
  ExpectBigramCosts(LangOf(kAwkwardLexicon), 8, {1, 2, 3, 4}, 5);
}

TEST(DecodingGraphTest, SpacesAreOptionalBetweenWordsOfCharacters) {
  ExpectBigramCosts(LangOf("a\naa\nab\nb\n", {.type = DictOptions::Type::kCharacters}), 5,
                    {1, 2, 3, 4}, 5);
}

TEST(DecodingGraphTest, IsExactWithManyUnits) {
  ExpectBigramCosts(LangOfUnits(200), 300, {1, 2, 33, 34, 100, 201}, 3);
}

// A path may back off where the model would not, and reach a history that suits it better. So
// beyond bigrams the graph's cost is the grammar's, which is at most the model's.
TEST(DecodingGraphTest, CostsAreThoseOfTheGrammarOfATrigram) {
  const Lang lang = LangOf(kAwkwardLexicon);
  const NgramModel model = RandomModel(lang, 3, 30);
  const FlatGraph grammar = MakeGrammar(model, lang.words());
  ExpectExactReadings(lang, model, {1, 2, 3, 4}, 5, [&](const Sequence& sentence) {
    const double cost = Transduce(grammar, sentence).at(sentence);
    EXPECT_LE(cost, ModelCost(model, lang, sentence) + 1e-4);
    return cost;
  });
}

/// The cheapest reading of some words under a bigram, where each may be spelled in fragments.
double OpenVocabularyCost(const NgramModel& model, std::span<const std::string> words,
                          std::span<const int> lengths, double fragment_cost,
                          const Sequence& history) {
  constexpr double kCostOfDecade = -std::numbers::ln10;
  if (words.empty()) return kCostOfDecade * model.LogProb(history, NgramModel::kEnd);
  const auto rest = [&](const Sequence& next) {
    return OpenVocabularyCost(model, words.subspan(1), lengths.subspan(1), fragment_cost, next);
  };
  const double spelled = kCostOfDecade * model[model.Find(history)].log_backoff +
                         lengths[0] * fragment_cost + rest({});
  const int word = model.FindWord(words[0]);
  if (word == NgramModel::kAbsent) return spelled;
  return std::min(spelled, kCostOfDecade * model.LogProb(history, word) + rest({word}));
}

/// The graph must read any frames as just the words that their units spell.
void ExpectOpenVocabulary(const Lang& lang, int num_fragments) {
  constexpr double kWeight = 0.3;
  KneserNeyEstimator estimator(2);
  for (const char* line : {"ab a ab", "a abb", "ab ab"}) estimator.AddSentence(line);
  const NgramModel model = std::move(estimator).Estimate();
  const FlatGraph graph = MakeDecodingGraph(lang, model, kWeight);
  const Tokenizer tokenizer(lang.lexicon().units);
  for (const Sequence& frames : AllSequences({1, 2, 3, 4}, 6)) {
    SCOPED_TRACE(testing::PrintToString(frames));
    Sequence units = Collapse(frames);
    for (int& unit : units) unit -= TokenOfUnit(0);
    const Readings readings = Transduce(graph, frames);
    if (lang.space_unit() == 0 && !units.empty() && !tokenizer.BeginsWord(units[0])) {
      ASSERT_TRUE(readings.empty());
      continue;
    }
    std::vector<std::string> words;
    std::string text;
    Sequence lengths;
    for (const auto& [word, begin, end] : tokenizer.DecodeWithSpans(units)) {
      words.push_back(word);
      text += ' ' + word;
      lengths.push_back(end - begin);
    }
    double best = kInfiniteCost;
    for (const auto& [labels, cost] : readings) {
      std::string read;
      for (const int label : labels) {
        const std::string& symbol = lang.words().Symbol(label);
        const Fragment part = ParseFragment(symbol).value_or(Fragment{true, symbol});
        read += fmt::format("{}{}", part.begins_word ? " " : "", part.text);
      }
      ASSERT_EQ(read, text);
      best = std::min(best, cost);
    }
    ASSERT_NEAR(best,
                kWeight * OpenVocabularyCost(model, words, lengths, std::log(num_fragments),
                                             {NgramModel::kStart}),
                1e-4);
  }
}

TEST(OpenVocabularyTest, LettersSpellAnyWordAndSpacesAlonePartWords) {
  ExpectOpenVocabulary(OpenLangOfLetters(), 4);
}

TEST(OpenVocabularyTest, PiecesSpellAnyWord) { ExpectOpenVocabulary(OpenLangOfPieces(), 3); }

TEST(GrammarTest, BackingOffOnlyWhereAWordHasNoArcGivesTheModelsCost) {
  const Lang lang = LangOfUnits(4);
  for (int order = 1; order <= 4; ++order) {
    const NgramModel model = RandomModel(lang, order, 20);
    const FlatGraph grammar = MakeGrammar(model, lang.words());
    for (const Sequence& sentence : AllSequences({1, 2, 3, 4}, 4)) {
      int state = grammar.start();
      double cost = 0;
      for (size_t i = 0; i < sentence.size() || grammar.FinalCost(state) == kInfiniteCost;) {
        const auto arcs = grammar.Arcs(state);
        const auto match = std::find_if(arcs.begin(), arcs.end(), [&](const GraphArc& arc) {
          return i < sentence.size() && arc.input == sentence[i];
        });
        const GraphArc& arc = match == arcs.end() ? grammar.EpsilonArcs(state)[0] : *match;
        i += arc.input != 0;
        cost += arc.cost;
        state = arc.next;
      }
      ASSERT_NEAR(cost + grammar.FinalCost(state), ModelCost(model, lang, sentence), 1e-4);
    }
  }
}

}  // namespace
}  // namespace ossicle
