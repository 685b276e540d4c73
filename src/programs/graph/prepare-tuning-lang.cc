#include "base/log.h"
#include "base/tool.h"
#include "graph/directories.h"
#include "import/open-model.h"
#include "io/input.h"
#include "lang/open-vocabulary.h"
#include "tune/tuning-lang.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Make a lang directory to fine-tune a model, in its own units if they suit.",
    .arguments = {"model", "dict-dir", "lang-dir", "[open-lang-dir]"},
    .example = "prepare-tuning-lang hf:facebook/wav2vec2-base-960h data/local/dict data/lang",
    .details =
        "The dict directory is that of prepare-letters. If the model's letters or pieces can\n"
        "spell most of it, they are the units, in its letter case and with any letters that they\n"
        "lack. Otherwise its own letters are. open-lang-dir gets the same with an open\n"
        "vocabulary, for a graph.",
};

SpelledLexicon ChooseUnits(const Lang& letters, const std::string& space,
                           const std::vector<std::string>& model_units) {
  if (std::optional<SpelledLexicon> spelled = SpellInModelUnits(letters, model_units)) {
    Log("the model keeps its {} units, and gains {} for this corpus.", model_units.size(),
        spelled->lexicon.units.size() - model_units.size());
    return *std::move(spelled);
  }
  Log("the model cannot spell this corpus, so the units are the corpus's own {}.",
      letters.num_units());
  return {letters.lexicon(), space};
}

int Main(int argc, char** argv) {
  std::string space = "<SPACE>";
  return Tool(kDoc)
      .With("space-char", &space, "The unit between words; empty if the script has no spaces.")
      .Run(argc, argv, [&](const Arguments& args) {
        const Lang letters =
            Lang::FromDict(args[1], {.type = DictOptions::Type::kCharacters, .space_char = space});
        const std::string config = ReadAll(args[1] + "/text.conf");
        SpelledLexicon chosen = ChooseUnits(letters, space, OpenModelToTune(args[0]).units);
        WriteLangDirectory(Lang(chosen.lexicon, chosen.space, config), args[2]);
        if (args.size() < 4) return;
        if (space.empty()) throw Error("a script without spaces has no words to spell out.");
        OpenVocabulary(Tokenizer(chosen.lexicon.units), chosen.lexicon);
        Lang(chosen.lexicon, chosen.space, config).Write(args[3]);
      });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
