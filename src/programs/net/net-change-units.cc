#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_map>

#include "base/log.h"
#include "base/text.h"
#include "base/tool.h"
#include "import/open-model.h"
#include "lang/units.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Give a trained model another set of units, to fine-tune it.",
    .arguments = {"units", "model-in", "model-out"},
    .example = "net-change-units data/lang/units.txt exp/old/final.nnet exp/new/init.nnet",
    .details =
        "The blank, and each unit that keeps its name, keep their rows of the output layer.\n"
        "New units get random rows. All other layers stay as they are.",
};

/// The same topology but for the width of its last two lines.
Topology WithOutputs(const Topology& old, int outputs) {
  std::vector<std::string_view> lines = Split(Trim(old.text()), '\n');
  lines.pop_back();
  std::vector<std::string_view> fields = SplitFields(lines.back());
  lines.pop_back();
  const std::string width = std::to_string(outputs);
  *std::next(std::ranges::find(fields, "<OutputDim>")) = width;
  return Topology::Parse(fmt::format("{0}\n{1}\n<Softmax> <InputDim> {2} <OutputDim> {2}",
                                     fmt::join(lines, "\n"), fmt::join(fields, " "), outputs),
                         "the new topology");
}

/// For each new column, the old one of the same unit, or -1.
std::vector<int> MatchColumns(const std::vector<std::string>& old_units,
                              const std::vector<std::string>& new_units) {
  std::unordered_map<std::string_view, int> old_columns;
  for (const std::string& unit : old_units) old_columns.emplace(unit, old_columns.size() + 1);
  std::vector<int> columns = {0};
  for (const std::string& unit : new_units) {
    columns.push_back(old_columns.contains(unit) ? old_columns[unit] : -1);
  }
  return columns;
}

/// The weights for `topology`, whose output layer takes its rows from those old `columns`.
std::vector<float> ChangeOutputRows(const Model& old, const Topology& topology,
                                    std::span<const int> columns, int seed) {
  const Topology::Entry& last = topology.layers().back();
  const size_t width = last.layer->input_dim();
  std::vector<float> weights(topology.num_values());
  std::copy_n(old.weights.begin(), last.first_weight, weights.begin());
  std::ranges::copy(old.weights.span().subspan(old.topology.num_weights()),
                    weights.begin() + topology.num_weights());

  const std::span<float> to =
      std::span(weights).subspan(last.first_weight, last.layer->NumWeights());
  const float* from = &old.weights[last.first_weight];
  last.layer->Initialize(Random(seed), to);
  for (size_t col = 0; col < columns.size(); ++col) {
    if (columns[col] < 0) continue;
    std::copy_n(from + columns[col] * width, width, &to[col * width]);
    to[columns.size() * width + col] = from[old.topology.output_dim() * width + columns[col]];
  }
  return weights;
}

Model ChangeUnits(const Model& old, std::vector<std::string> units, int seed) {
  const std::vector<int> columns = MatchColumns(old.units, units);
  Model model = old;
  model.topology = WithOutputs(old.topology, std::ssize(columns));
  model.units = std::move(units);
  if (old.trained()) {
    model.label_counts.clear();
    for (const int col : columns) model.label_counts.push_back(col < 0 ? 1 : old.label_counts[col]);
  }

  model.weights = ChangeOutputRows(old, model.topology, columns, seed);
  model.search_defaults.clear();  // They were tuned for graphs of the old units.

  const size_t added = std::ranges::count(columns, -1);
  const size_t kept = model.units.size() - added;
  Log("of the units, {} are kept, {} are new and {} are gone.", kept, added,
      old.units.size() - kept);
  if (kept == 0) Warn("no unit keeps its name. If some should, check their spelling and case.");
  return model;
}

int Main(int argc, char** argv) {
  bool binary = true;
  int seed = 777;
  std::string old_units;
  return Tool(kDoc)
      .With("binary", &binary, "Write a safetensors file. If false, write text.")
      .With("seed", &seed, "Seed of the new rows.")
      .With("old-units", &old_units, "The units.txt of a model that lacks its own, as EESEN's do.")
      .Run(argc, argv, [&](const Arguments& args) {
        Model old = OpenModel(args[1]);
        if (!old_units.empty()) old.AdoptUnits(old_units, args[1]);
        if (old.units.empty()) {
          throw Error("{} does not name its units. Give their list with --old-units.", args[1]);
        }
        const std::vector<std::string>& markers = old.topology.line_markers();
        if (markers.empty() || markers.back() != "<AffineTransform>") {
          throw Error("{} has no <AffineTransform> before its <Softmax>, so no rows to keep.",
                      args[1]);
        }
        ChangeUnits(old, ReadUnits(args[0]), seed).Write(args[2], binary);
      });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
