#include <algorithm>
#include <numeric>

#include "base/tool.h"
#include "io/table-loop.h"
#include "lang/label-counts.h"
#include "lang/symbol-table.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Count how often each integer occurs in a table of sequences.",
    .arguments = {"labels-rspecifier", "counts-out"},
    .example = "analyze-counts --add-blanks ark:exp/labels.tr.gz exp/label.counts",
    .details = "With --verbose=1 or --symbol-table, the log lists the counts from rare to common.",
};

void LogCounts(const std::vector<double>& counts, const std::string& symbol_table) {
  std::vector<std::string> names(counts.size());
  if (!symbol_table.empty()) {
    const SymbolTable symbols = SymbolTable::Read(symbol_table);
    for (const int id : symbols.Ids()) {
      if (id < std::ssize(names)) names[id] = ' ' + symbols.Symbol(id);
    }
  }
  std::vector<int> labels(counts.size());
  std::iota(labels.begin(), labels.end(), 0);
  std::stable_sort(labels.begin(), labels.end(),
                   [&](int a, int b) { return counts[a] < counts[b]; });
  const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
  for (const int label : labels) {
    Log("{:12.0f} {:6.2f}% {}{}", counts[label], 100 * counts[label] / total, label, names[label]);
  }
}

int Main(int argc, char** argv) {
  LabelCountOptions options;
  bool binary = false;
  std::string symbol_table;
  return Tool(kDoc)
      .With(options)
      .With("binary", &binary, "Write the counts in binary.")
      .With("symbol-table", &symbol_table, "Names of the labels for the log, such as units.txt.")
      .Run(argc, argv, [&](const Arguments& args) {
        LabelCounter counter(options);
        Tally tally = ForEachEntry<IntVector>(
            args[0], [&](const std::string&, const IntVector& labels) { counter.Add(labels); });
        const std::vector<double> counts = counter.Counts();
        if (Verbosity() > 0 || !symbol_table.empty()) LogCounts(counts, symbol_table);
        WriteObject(args[1], counts, binary);
        return tally;
      });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
