#include <cmath>

#include "base/tool.h"
#include "io/output.h"
#include "lang/oov.h"
#include "lm/arpa.h"
#include "lm/perplexity.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Print a language model's perplexity on a text, and the words that it lacks.",
    .arguments = {"arpa", "text"},
    .example = "compute-perplexity data/lm.arpa.gz data/dev/text",
    .details =
        "The text has one sentence a line. Each sentence's end is predicted too. Words that are\n"
        "out of vocabulary are left out, so compare only models with the same words.",
};

std::string Evaluate(const NgramModel& model, const std::string& text,
                     const SentenceOptions& options, double max_unknown_share) {
  TextScore score;
  MissingWords unknown;
  for (const Sentence& sentence : ReadSentences(text, options)) {
    const std::vector<TokenScore> tokens = ScoreSentence(model, sentence);
    score.Add(tokens);
    for (size_t i = 0; i < sentence.size(); ++i) {
      if (!tokens[i].known) unknown.Add(sentence[i]);
    }
  }
  At(text, [&] { score.RequireKnown(max_unknown_share); });

  std::string lines = fmt::format("{}\nlog10-probability {:.2f}, in {} sentences\n",
                                  score.Describe(), score.known_log_prob, score.sentences);
  if (score.unknown == 0) return lines;
  lines += fmt::format("unknown {} different words, such as {}\n", unknown.distinct(),
                       unknown.Examples());
  if (const double all = score.PerplexityWithUnknown(); std::isfinite(all)) {
    lines += fmt::format("with-unknown {:.2f}, scoring them as {}\n", all,
                         model.Spelling(FindUnknownWord(model)));
  }
  return lines;
}

int Main(int argc, char** argv) {
  double max_unknown_share = kMaxOovRate;
  SentenceOptions sentences;
  ArpaOptions arpa;
  return Tool(kDoc)
      .With("max-unknown-share", &max_unknown_share,
            "Fail if more than this share of the text's words are out of vocabulary.")
      .With(sentences)
      .With(arpa)
      .Run(argc, argv, [&](const Arguments& args) {
        RequireInRange("--max-unknown-share", max_unknown_share, 0, 1);
        WriteAll("-", Evaluate(ReadArpa(args[0], arpa), args[1], sentences, max_unknown_share));
      });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
