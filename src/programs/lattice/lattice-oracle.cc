#include "base/text.h"
#include "base/tool.h"
#include "io/table-reader.h"
#include "lattice/lattice-codec.h"
#include "lattice/oracle.h"
#include "lattice/path-writer.h"
#include "programs/lattice/lattice-tool.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Find the path of each lattice that is nearest to a reference.",
    .arguments = {"lattice-rspecifier", "reference-rspecifier", "words-wspecifier",
                  "[edit-distance-wspecifier]"},
    .example =
        "lattice-oracle ark:lat.1.gz 'ark:utils/sym2int.pl --map-oov \"#0\" -f 2- "
        "exp/graph/words.txt data/dev/text |' ark,t:oracle.int",
    .details = "The error rate that it logs is the lowest that any rescoring could reach.",
};

struct OracleOptions {
  std::string wildcard_ids;
  std::string wildcard_list;
  std::string symbols;
  std::string lattices;

  void Register(Options& options) {
    options.Add("wildcard-symbols", &wildcard_ids,
                "Ids of words that count on neither side, with colons between them.");
    options.Add("wildcard-symbols-list", &wildcard_list,
                "A file of such words as text, one a line. It needs --word-symbol-table.");
    options.Add("word-symbol-table", &symbols,
                "A words.txt, to show each path and reference as text on standard error.");
    options.Add("write-lattices", &lattices, "A wspecifier for the paths as lattices.");
  }

  std::vector<int> Wildcards() const {
    std::vector<int> ids;
    for (const std::string_view id : Split(wildcard_ids, ':')) {
      if (!id.empty()) ids.push_back(Parse<int>(id, "each of --wildcard-symbols"));
    }
    if (wildcard_list.empty()) return ids;
    if (symbols.empty()) throw Error("--wildcard-symbols-list needs --word-symbol-table.");
    const SymbolTable words = ReadWords(symbols);
    ForEachLine(wildcard_list, [&](std::string_view word) {
      const std::optional<int> id = words.Find(Compose(word));
      if (!id) throw Error("\"{}\" is not in {}.", word, symbols);
      ids.push_back(*id);
    });
    return ids;
  }
};

Tally FindOracles(const Arguments& args, const OracleOptions& options) {
  const std::vector<int> wildcards = options.Wildcards();
  const WordEcho echo(options.symbols);
  RandomTableReader<IntVector> references(args[1]);
  OptionalTable words(args[2]);
  OptionalTable distances(args[3]);
  OptionalTable lattices(options.lattices);
  EditCounts edits;
  int64_t num_words = 0;
  Tally tally = ForEachLattice(args[0], [&](const std::string& key, Lattice& lattice) {
    const IntVector* reference = references.Find(key);
    if (!reference) throw Skip("without a reference", "it is not in {}.", references.name());
    const Oracle oracle = FindOracle(lattice, *reference, wildcards);
    words.Write(key, oracle.words);
    distances.Write(key, static_cast<int>(oracle.edits.errors()));
    lattices.Write(key, oracle.path.ToLattice());
    echo.Show(key + " (oracle)", oracle.words);
    echo.Show(key + " (reference)", *reference);
    edits += oracle.edits;
    num_words += oracle.reference_length;
  });
  for (OptionalTable* table : {&words, &distances, &lattices}) table->Commit();
  // Kaldi's scripts look for a line of this form.
  Log("Overall %WER {:.2f} [ {} / {}, {} insertions, {} deletions, {} substitutions ]",
      100.0 * edits.errors() / std::max<int64_t>(num_words, 1), edits.errors(), num_words,
      edits.insertions, edits.deletions, edits.substitutions);
  return tally;
}

int Main(int argc, char** argv) {
  OracleOptions options;
  return Tool(kDoc).With(options).Run(
      argc, argv, [&](const Arguments& args) { return FindOracles(args, options); });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
