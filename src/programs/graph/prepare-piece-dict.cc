#include <filesystem>
#include <iterator>
#include <string>
#include <vector>

#include "base/log.h"
#include "base/tool.h"
#include "io/input.h"
#include "io/output.h"
#include "io/staged-directory.h"
#include "lang/units.h"
#include "subword/piece-lexicon.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Make a dict directory by spelling another's words in SentencePiece's pieces.",
    .arguments = {"piece-model", "dict-dir", "piece-dict-dir"},
    .example = "prepare-piece-dict data/local/pieces.model data/local/dict data/local/dict_pieces",
    .details =
        "The words are the first column of dict-dir/lexicon.txt. The model is from train-pieces\n"
        "or spm_train. <UNK> and each other tag, such as [NOISE], get a unit too. prepare-lang\n"
        "makes a lang directory of the result.",
};

PieceModel ReadPieceModel(const std::string& name) {
  Input input(name, Input::Content::kMedia);
  const std::string bytes(std::istreambuf_iterator<char>(input.stream()), {});
  return At(name, [&] { return PieceModel(bytes); });
}

void ReportUnspellableWords(const MissingWords& unspellable, int64_t num_words,
                            const std::string& model_name, const std::string& list_name) {
  if (unspellable.total() == 0) return;
  const std::string finding =
      fmt::format("{} cannot spell {} of the {} words of {}, such as {}", model_name,
                  unspellable.total(), num_words, list_name, unspellable.Examples());
  if (ExceedsMaxOovRate(unspellable.total(), num_words)) {
    throw Error(
        "{}. That is over half. Check that both have the same letter case and script, and that the "
        "model marks the start of every word, as spm_train's do by default.",
        finding);
  }
  Warn("{}. They are left out.", finding);
}

void WriteDict(const Lexicon& lexicon, const std::string& text_config, const std::string& name) {
  StagedDirectory directory(name, {"lexicon.txt", "units.txt", "text.conf"});
  std::string lines;
  for (const Pronunciation& entry : lexicon.pronunciations) {
    lines += entry.word;
    for (const int unit : entry.units) lines += ' ' + lexicon.units[unit - 1];
    lines += '\n';
  }
  WriteAll(directory.Path("lexicon.txt"), lines);
  NumberUnits(lexicon.units).Write(directory.Path("units.txt"));
  if (!text_config.empty()) WriteAll(directory.Path("text.conf"), text_config);
  directory.Commit();
}

void PreparePieceDict(const std::string& model_name, const std::string& from,
                      const std::string& to) {
  std::error_code absent;
  if (std::filesystem::equivalent(from, to, absent)) {
    throw Error("the pieces would replace {}/lexicon.txt. Give them a folder of their own.", from);
  }
  const std::string list_name = from + "/lexicon.txt";
  const std::string config_name = from + "/text.conf";
  MissingWords unspellable;
  const Lexicon lexicon =
      MakePieceLexicon(ReadPieceModel(model_name), ReadHeadwords(list_name), &unspellable);
  const int64_t num_spelled = std::ssize(lexicon.pronunciations) - 1;  // Less <UNK>.
  ReportUnspellableWords(unspellable, num_spelled + unspellable.total(), model_name, list_name);
  WriteDict(lexicon, std::filesystem::exists(config_name, absent) ? ReadAll(config_name) : "", to);
}

int Main(int argc, char** argv) {
  return Tool(kDoc).Run(argc, argv,
                        [](const Arguments& args) { PreparePieceDict(args[0], args[1], args[2]); });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
