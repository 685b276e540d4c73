#include <cmath>
#include <numeric>

#include "base/log.h"
#include "base/text.h"
#include "base/tool.h"
#include "lang/oov.h"
#include "lm/arpa.h"
#include "lm/interpolation.h"
#include "lm/perplexity.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Interpolate ARPA language models into one, with weights that suit a text.",
    .arguments = {"arpa", "arpa...", "arpa-out"},
    .example = "interpolate-ngram-lms --dev-text=data/dev/text news.arpa own.arpa mixed.arpa.gz",
    .details =
        "The models may differ in order and in vocabulary. The result has the words and n-grams\n"
        "of all. The development text must be one that no model was estimated from.",
};

struct ProgramOptions {
  std::string dev_text;
  std::string weights;
  double max_unknown_share = kMaxOovRate;
  SentenceOptions sentences;
  ArpaOptions arpa;

  void Register(Options& options) {
    options.Add("dev-text", &dev_text,
                "A text with a sentence a line. The weights that give it the lowest perplexity are "
                "chosen, unless --weights is given too.");
    options.Add("weights", &weights, "One for each model, such as 0.7,0.3. They must sum to 1.");
    options.Add("max-unknown-share", &max_unknown_share,
                "Fail if more than this share of the text's words are in none of the models.");
    sentences.Register(options);
    arpa.Register(options);
  }
};

std::vector<double> ParseWeights(const std::string& list, size_t num_models) {
  constexpr double kRounding = 0.011;  // Thirds may be written as 0.33.
  std::vector<double> weights;
  for (const std::string_view field : Split(list, ',')) {
    weights.push_back(Parse<double>(Trim(field), "each of --weights"));
    if (weights.back() > 0) continue;
    throw Error("each of --weights must be above 0. Leave out a model that is not to count.");
  }
  if (weights.size() != num_models) {
    throw Error("--weights has {} numbers for {} models. Give one for each, and the output last.",
                weights.size(), num_models);
  }
  const double sum = std::reduce(weights.begin(), weights.end());
  if (std::abs(sum - 1) > kRounding) throw Error("--weights must sum to 1, not to {:g}.", sum);
  for (double& weight : weights) weight /= sum;
  return weights;
}

std::vector<NgramModel> ReadModels(const Arguments& args, const ArpaOptions& options) {
  std::vector<NgramModel> models;
  for (size_t i = 0; i + 1 < args.size(); ++i) {
    models.push_back(ReadArpa(args[i], options));
    if (i == 0 || !DifferInCase(models.front(), models.back())) continue;
    throw Error(
        "{} and {} have their words in different letter case, so each word would be there twice. "
        "Estimate them from texts that normalize-text has made alike.",
        args[0], args[i]);
  }
  return models;
}

void InterpolateModels(const ProgramOptions& options, const Arguments& args) {
  if (options.dev_text.empty() && options.weights.empty()) {
    throw Error("give --dev-text to choose the weights on, or give --weights.");
  }
  RequireInRange("--max-unknown-share", options.max_unknown_share, 0, 1);
  const size_t num_models = args.size() - 1;
  std::vector<double> weights;
  if (!options.weights.empty()) weights = ParseWeights(options.weights, num_models);
  std::vector<Sentence> text;
  if (!options.dev_text.empty()) text = ReadSentences(options.dev_text, options.sentences);

  const std::vector<NgramModel> models = ReadModels(args, options.arpa);
  if (weights.empty()) weights = EstimateMixtureWeights(models, text);
  const NgramModel mixture = Interpolate(models, weights);
  if (!text.empty()) {
    const TextScore score = ScoreText(mixture, text);
    At(options.dev_text, [&] { score.RequireKnown(options.max_unknown_share); });
    bool is_comparable = true;
    for (size_t i = 0; i < num_models; ++i) {
      const TextScore alone = ScoreText(models[i], text);
      Log("{}: weight {:.4f}; {}.", args[i], weights[i], alone.Describe());
      is_comparable &= alone.unknown == score.unknown;
    }
    Log("{}: {}.", args[num_models], score.Describe());
    if (!is_comparable)
      Log("a perplexity leaves out the unknown words, so more of those lower it.");
  }
  WriteArpa(mixture, args[num_models]);
  Log("the model has {} words and {} n-grams.", mixture.num_words() - 2, mixture.num_ngrams() - 1);
}

int Main(int argc, char** argv) {
  ProgramOptions options;
  return Tool(kDoc).With(options).Run(
      argc, argv, [&](const Arguments& args) { InterpolateModels(options, args); });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
