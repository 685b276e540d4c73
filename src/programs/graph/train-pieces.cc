#include <string>
#include <vector>

#include "base/log.h"
#include "base/text.h"
#include "base/tool.h"
#include "base/unicode.h"
#include "io/output.h"
#include "lang/lexicon.h"
#include "lm/sentences.h"
#include "subword/piece-model.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Learn subword pieces from transcripts, and write a SentencePiece model.",
    .arguments = {"text", "piece-model-out"},
    .example = "train-pieces --num-pieces=500 data/train/text data/local/pieces.model",
    .details =
        "Every letter of the text is a piece, and none is normalised. Tags, such as [NOISE], are\n"
        "left out, since prepare-piece-dict gives each a unit of its own.",
};

std::vector<std::string> ReadWordsToLearn(const std::string& name, const SentenceOptions& options) {
  constexpr size_t kLongestWord = 1 << 14;  // SentencePiece aborts at some length beyond.
  std::vector<std::string> sentences;
  LetterCensus census;
  ForEachSentence(name, options, [&](std::string_view line) {
    census.Add(line);
    std::vector<std::string> words = SplitWords(line);
    std::erase_if(words, [](const std::string& word) {
      return IsReservedWord(word) || TagLength(word) == word.size() || word.size() > kLongestWord;
    });
    if (!words.empty()) sentences.push_back(Join(words, " "));
  });
  if (census.IsUnspaced()) {
    throw Error(
        "{} is in a script without spaces, so it has no words to divide into pieces. Train on its "
        "characters, with steps/prepare_letter_graph.sh.",
        name);
  }
  return sentences;
}

int Main(int argc, char** argv) {
  PieceOptions options;
  SentenceOptions sentence_options;
  return Tool(kDoc)
      .With(options)
      .With(sentence_options)
      .Run(argc, argv, [&](const Arguments& args) {
        const std::vector<std::string> sentences = ReadWordsToLearn(args[0], sentence_options);
        const std::string model = At(args[0], [&] { return TrainPieceModel(sentences, options); });
        WriteAll(args[1], model);
        const int64_t num_pieces = std::ssize(PieceModel(model).pieces()) + 1;
        if (num_pieces < options.num_pieces) {
          Warn("{} is too small for {} pieces, and gives {}.", args[0], options.num_pieces,
               num_pieces);
        }
      });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
