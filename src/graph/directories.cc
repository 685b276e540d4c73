#include "graph/directories.h"

#include <filesystem>
#include <vector>

#include "base/log.h"
#include "graph/ctc-graph.h"
#include "graph/flat-file.h"
#include "graph/fst-file.h"
#include "graph/lexicon-graph.h"
#include "io/output.h"
#include "io/staged-directory.h"

namespace ossicle {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

Names WithTextFiles(Names names) {
  names.insert(names.begin(), Lang::kFiles.begin(), Lang::kFiles.end());
  return names;
}

bool ChangesLexicon(const StagedDirectory& staged) {
  return staged.Changes("words.txt") || staged.Changes("tokens.txt") ||
         staged.Changes("lexiconp.txt") || staged.Changes("space_char");
}

void SetAside(const fs::path& directory, const Names& names) {
  const fs::path backup = directory / ".backup";
  for (const std::string& name : names) {
    if (!fs::exists(directory / name)) continue;
    fs::create_directory(backup);
    fs::rename(directory / name, backup / name);
    Log("{} was made for another lexicon, and is now in {}.", (directory / name).string(),
        backup.string());
  }
}

}  // namespace

void WriteLangDirectory(const Lang& lang, const std::string& directory) {
  StagedDirectory staged(directory, WithTextFiles({"T.fst", "L.fst"}));
  lang.Write(staged);
  WriteFst(MakeTokenGraph(lang), staged.Path("T.fst"), ArcOrder::kByOutput);
  WriteFst(MakeLexiconGraph(lang), staged.Path("L.fst"), ArcOrder::kByOutput);
  if (ChangesLexicon(staged)) {
    SetAside(directory,
             {"G.fst", "LG.fst", "TLG.fst", FlatCopyName("TLG.fst"), "lm_checksum", "lm_weight"});
  }
  staged.Commit();
}

void WriteGraphDirectory(const Lang& lang, const std::string& lang_directory,
                         const FlatGraph& graph, const std::string& directory, double lm_weight) {
  std::error_code absent;
  const bool is_lang = fs::equivalent(lang_directory, directory, absent);
  // The graph comes last, so that it is never there without its symbols.
  const Names names = {"lm_checksum", "lm_weight", FlatCopyName("TLG.fst"), "TLG.fst"};
  StagedDirectory staged(directory, is_lang ? names : WithTextFiles(names));
  if (!is_lang) lang.Write(staged);
  if (lm_weight != 1) WriteAll(staged.Path("lm_weight"), fmt::format("{}\n", lm_weight));
  const std::string fst = staged.Path("TLG.fst");
  WriteFst(graph, fst, ArcOrder::kAny);
  WriteFlatCopy(graph, fst);
  if (!is_lang && ChangesLexicon(staged))
    SetAside(directory, {"T.fst", "L.fst", "G.fst", "LG.fst"});
  staged.Commit();
}

}  // namespace ossicle
