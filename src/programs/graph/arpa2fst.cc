#include "base/tool.h"
#include "graph/fst-file.h"
#include "graph/grammar.h"
#include "lang/oov.h"
#include "lm/arpa.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Turn an ARPA language model into a grammar FST.",
    .arguments = {"arpa", "[fst-out]"},
    .example =
        "arpa2fst --disambig-symbol=#0 --read-symbol-table=data/lang/words.txt lm.arpa G.fst",
    .details =
        "Without fst-out, the FST goes to standard output. To build a decoding graph, use\n"
        "utils/mkgraph_ctc.sh, which reads the ARPA file itself.",
};

struct ConversionOptions {
  ArpaOptions arpa;
  std::string disambig_symbol;
  std::string read_symbol_table;
  std::string write_symbol_table;
  double max_unknown_share = kMaxOovRate;
  bool keep_symbols = false;
  bool ilabel_sort = true;
  bool natural_base = true;

  void Register(Options& options) {
    arpa.Register(options);
    options.Add("disambig-symbol", &disambig_symbol,
                "The input of back-off arcs, such as #0; with it, sentence marks label no arcs.");
    options.Add("read-symbol-table", &read_symbol_table,
                "Number the words by this table, and leave out n-grams with other words.");
    options.Add(
        "max-unknown-share", &max_unknown_share,
        "Fail if words outside that table have a greater share of the model's probability.");
    options.Add("write-symbol-table", &write_symbol_table,
                "Write the words' numbers to this file.");
    options.Add("keep-symbols", &keep_symbols,
                "Store the words in the FST, as is always done when no table is read or written.");
    options.Add("ilabel-sort", &ilabel_sort, "Sort each state's arcs by input label.");
    options.Add("natural-base", &natural_base, "Give costs in natural logarithms, not in base 10.");
  }
};

SymbolTable NumberWords(const NgramModel& model, const std::string& model_name,
                        const ConversionOptions& options) {
  SymbolTable words;
  if (options.read_symbol_table.empty()) {
    words.FindOrAdd(kEpsilon);
    if (!options.disambig_symbol.empty()) words.FindOrAdd(options.disambig_symbol);
    for (int word = 0; word < model.num_words(); ++word) words.FindOrAdd(model.Spelling(word));
    return words;
  }
  words = ReadWords(options.read_symbol_table);
  if (!options.disambig_symbol.empty() && !words.Find(options.disambig_symbol)) {
    throw Error("{} lacks \"{}\", the --disambig-symbol. Add it there.", words.name(),
                options.disambig_symbol);
  }
  CompareVocabularies(model, model_name, words, words.name());
  RequireLowOovRate(model, model_name, words, words.name(), options.max_unknown_share);
  words.FindOrAdd(options.arpa.bos_symbol);
  words.FindOrAdd(options.arpa.eos_symbol);
  return words;
}

void Convert(const std::string& arpa, const std::string& fst, const ConversionOptions& options) {
  const NgramModel model = ReadArpa(arpa, options.arpa);
  const SymbolTable words = NumberWords(model, arpa, options);
  GrammarOptions grammar{.backoff_label = words.Find(options.disambig_symbol).value_or(0),
                         .keep_sentence_marks = options.disambig_symbol.empty()};
  if (!options.natural_base) grammar.cost_of_decade = 1;
  const bool store_words = options.keep_symbols || (options.read_symbol_table.empty() &&
                                                    options.write_symbol_table.empty());
  WriteFst(MakeGrammar(model, words, grammar), fst,
           options.ilabel_sort ? ArcOrder::kByInput : ArcOrder::kAny,
           store_words ? &words : nullptr);
  if (!options.write_symbol_table.empty()) words.Write(options.write_symbol_table);
}

int Main(int argc, char** argv) {
  ConversionOptions options;
  return Tool(kDoc).With(options).Run(argc, argv, [&](const Arguments& args) {
    Convert(args[0], args.size() > 1 ? args[1] : "-", options);
  });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
