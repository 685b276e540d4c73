#include <filesystem>

#include "base/log.h"
#include "base/tool.h"
#include "graph/directories.h"
#include "lang/lang.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Make a lang directory from a lexicon: number its units, tokens and words.",
    .arguments = {"dict-dir", "lang-dir"},
    .example = "prepare-lang --dict-type=char data/local/dict data/lang",
    .details =
        "The dict directory needs lexicon.txt, with lines of \"word unit...\", or lexiconp.txt,\n"
        "with a probability after each word. A units.txt there fixes the units' ids. With\n"
        "--dict-type=char, a lexicon of bare words is spelled out.",
};

void PrepareLang(const std::string& dict, const std::string& directory,
                 const DictOptions& options) {
  std::error_code ignored;
  if (std::filesystem::equivalent(dict, directory, ignored)) {
    throw Error("the lang directory would overwrite files of {}. Give it a folder of its own.",
                dict);
  }
  const Lang lang = Lang::FromDict(dict, options);
  WriteLangDirectory(lang, directory);
  Log("{} has {} words, {} pronunciations and {} units.", directory, lang.words().size() - 2,
      lang.lexicon().pronunciations.size(), lang.num_units());
}

int Main(int argc, char** argv) {
  DictOptions options;
  return Tool(kDoc).With(options).Run(
      argc, argv, [&](const Arguments& args) { PrepareLang(args[0], args[1], options); });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
