#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "base/log.h"
#include "base/prose.h"
#include "base/text.h"
#include "base/tool.h"
#include "base/unicode.h"
#include "import/open-model.h"
#include "io/output.h"
#include "lang/open-vocabulary.h"
#include "lang/respeller.h"
#include "lm/arpa.h"
#include "lm/respell.h"
#include "lm/sentences.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Make a lang directory by spelling a text's words in a model's letters or pieces.",
    .arguments = {"model", "text", "lang-dir", "text-out"},
    .example = "prepare-model-lang hf:nvidia/parakeet-ctc-0.6b book.txt data/lang data/lm_text",
    .details =
        "The text is as people write it. Its copy has a sentence on each line, written as the "
        "model\n"
        "writes, for train-ngram-lm. utils/mkgraph_model.sh runs this and builds the graph.",
};

struct ProgramOptions {
  bool arpa = false;
  bool open_vocabulary = true;
  SentenceOptions sentences;

  void Register(Options& options) {
    options.Add("arpa", &arpa, "The text and its copy are ARPA language models.");
    options.Add("open-vocabulary", &open_vocabulary,
                "Add a fragment for each unit, in which a graph spells the words that it lacks.");
    sentences.Register(options);
  }
};

Tokenizer ReadTokenizer(const std::string& model_name) {
  const Model model = OpenModel(model_name);
  if (model.units.empty()) {
    throw Error("{} does not name its units. Add them with net-copy --units.", model_name);
  }
  Tokenizer tokenizer(model.units);
  if (!tokenizer.marks_words()) {
    throw Error(
        "no unit of {} parts words, so they are not letters or pieces. Build its graph from its "
        "own "
        "lang directory, with utils/mkgraph_ctc.sh.",
        model_name);
  }
  return tokenizer;
}

/// Gathers the spellings of a text's words.
class LexiconBuilder {
 public:
  explicit LexiconBuilder(const Tokenizer& tokenizer) : tokenizer_(tokenizer) {}

  /// False if the units cannot spell it.
  bool AddWord(const std::string& word) {
    if (IsUnknownWord(word) || IsReservedWord(word)) return false;
    ++num_words_;
    if (spellings_.contains(word)) return true;
    std::vector<std::vector<int>> spellings = tokenizer_.Spellings(word);
    if (spellings.empty()) {
      unspellable_.Add(word);
      return false;
    }
    spellings_.emplace(word, std::move(spellings));
    return true;
  }

  void ReportUnspellableWords(const std::string& name) const {
    if (num_words_ == 0) throw Error("{} has no words.", name);
    if (unspellable_.total() == 0) return;
    const std::string finding =
        fmt::format("the model's units cannot spell {} of the {} words of {}, such as {}",
                    unspellable_.total(), num_words_, name, unspellable_.Examples());
    if (ExceedsMaxOovRate(unspellable_.total(), num_words_)) {
      throw Error("{}. That is over half. Check that the text is in the model's script.", finding);
    }
    Warn("{}. They are left out; write numbers and symbols as they are spoken.", finding);
  }

  Lang Build(const NormalizerOptions& config, bool open_vocabulary) const {
    Lexicon lexicon;
    for (int unit = 1; unit <= tokenizer_.num_units(); ++unit) {
      lexicon.units.push_back(tokenizer_.UnitName(unit));
    }
    for (const auto& [word, spellings] : spellings_) {
      for (const std::vector<int>& units : spellings)
        lexicon.pronunciations.push_back({word, units});
    }
    if (open_vocabulary) OpenVocabulary(tokenizer_, lexicon);
    const int space = tokenizer_.space();
    return {std::move(lexicon), space == Tokenizer::kNoSpace ? "" : tokenizer_.UnitName(space),
            config.ToConfig()};
  }

 private:
  const Tokenizer& tokenizer_;
  std::map<std::string, std::vector<std::vector<int>>> spellings_;
  int64_t num_words_ = 0;
  MissingWords unspellable_;
};

NormalizerOptions CopyText(const std::string& from, const std::string& to,
                           const SentenceOptions& options, const Tokenizer& tokenizer,
                           LexiconBuilder& lexicon) {
  std::vector<std::string> lines;
  LetterCensus census;
  ForEachSentence(from, options, [&](std::string_view line) {
    census.Add(line);
    // With plain spaces, or a sentence would end at "Mr." and a no-break space.
    lines.push_back(Join(SplitWords(line), " "));
  });
  const Respeller respeller(tokenizer, census.CasingLanguage());
  Output output(to);
  for (const std::string& sentence : SplitSentences(lines)) {
    std::vector<std::string> words = respeller.Words(sentence);
    std::erase_if(words, IsReservedWord);
    // Something was said there, so the words around it are no neighbours.
    for (std::string& word : words) {
      if (!lexicon.AddWord(word)) word = "<unk>";
    }
    if (!words.empty()) output.stream() << Join(words, " ") << '\n';
  }
  lexicon.ReportUnspellableWords(from);
  output.Commit();
  return respeller.config();
}

NormalizerOptions CopyArpa(const std::string& from, const std::string& to,
                           const Tokenizer& tokenizer, LexiconBuilder& lexicon) {
  NgramModel model = ReadArpa(from);
  const Respeller respeller(tokenizer, CasingLanguage(model));
  RespellWords(model, from, [&](const std::string& word) { return respeller.Word(word); });
  for (int word = 0; word < model.num_words(); ++word) lexicon.AddWord(model.Spelling(word));
  lexicon.ReportUnspellableWords(from);
  WriteArpa(model, to);
  return respeller.config();
}

int Main(int argc, char** argv) {
  ProgramOptions options;
  return Tool(kDoc).With(options).Run(argc, argv, [&](const Arguments& args) {
    const Tokenizer tokenizer = ReadTokenizer(args[0]);
    LexiconBuilder lexicon(tokenizer);
    const NormalizerOptions config =
        options.arpa ? CopyArpa(args[1], args[3], tokenizer, lexicon)
                     : CopyText(args[1], args[3], options.sentences, tokenizer, lexicon);
    lexicon.Build(config, options.open_vocabulary).Write(args[2]);
  });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
