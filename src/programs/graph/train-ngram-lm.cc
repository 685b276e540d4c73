#include <unordered_set>

#include "base/log.h"
#include "base/normalizer.h"
#include "base/text.h"
#include "base/tool.h"
#include "lang/lexicon.h"
#include "lang/oov.h"
#include "lm/arpa.h"
#include "lm/kneser-ney.h"
#include "lm/sentences.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Estimate an interpolated modified Kneser-Ney language model.",
    .arguments = {"text", "arpa-out"},
    .example = "cut -d' ' -f2- data/train/text | train-ngram-lm --order=3 - data/lm.arpa.gz",
    .details = "The text has one sentence a line, written as the lexicon is: see normalize-text.",
};

/// A vocabulary may only add words, but most of the text must not be its words spelled otherwise.
void RequireSameSpelling(const NgramModel& model, const std::string& text,
                         const std::vector<std::string>& vocabulary, const std::string& name) {
  const Normalizer plain({.fold_case = NormalizerOptions::Case::kLower, .strip_punctuation = true});
  const auto simplify = [&](const std::string& word) { return Join(plain.Words(word), " "); };
  const std::unordered_set<std::string> listed(vocabulary.begin(), vocabulary.end());
  std::unordered_set<std::string> simplified;
  for (const std::string& word : vocabulary) simplified.insert(simplify(word));
  int64_t num_same = 0;
  MissingWords respelled;
  for (int word = NgramModel::kEnd + 1; word < model.num_words(); ++word) {
    const std::string& spelling = model.Spelling(word);
    if (listed.contains(spelling)) {
      ++num_same;
    } else if (simplified.contains(simplify(spelling))) {
      respelled.Add(spelling);
    }
  }
  if (!ExceedsMaxOovRate(respelled.total(), num_same + respelled.total())) return;
  throw Error(
      "{} of the {} words that {} shares with {} differ in letter case or punctuation, such as {}. "
      "Write the text as the vocabulary is, with normalize-text.",
      respelled.total(), num_same + respelled.total(), text, name, respelled.Examples());
}

NgramModel Train(const std::string& text, const SentenceOptions& options, int order,
                 const std::string& vocabulary) {
  RequireInRange("order", order, 1, NgramModel::kMaxOrder);
  KneserNeyEstimator estimator(order);
  ForEachSentence(text, options, [&](std::string_view line) { estimator.AddSentence(line); });
  if (!vocabulary.empty()) {
    const std::vector<std::string> words = ReadHeadwords(vocabulary);
    RequireSameSpelling(estimator.model(), text, words, vocabulary);
    for (const std::string& word : words) estimator.AddWord(word);
  }
  return At(text, [&] { return std::move(estimator).Estimate(); });
}

int Main(int argc, char** argv) {
  int order = 3;
  std::string vocabulary;
  SentenceOptions sentences;
  return Tool(kDoc)
      .With("order", &order, "The number of words in the longest n-gram.")
      .With("vocabulary", &vocabulary,
            "A lexicon or word list; each word of its first column gets some probability.")
      .With(sentences)
      .Run(argc, argv, [&](const Arguments& args) {
        const NgramModel model = Train(args[0], sentences, order, vocabulary);
        WriteArpa(model, args[1]);
        Log("the model has {} words and {} n-grams.", model.num_words() - 2,
            model.num_ngrams() - 1);
      });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
