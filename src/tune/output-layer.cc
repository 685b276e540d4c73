#include "tune/output-layer.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/text.h"
#include "base/unicode.h"
#include "lang/pieces.h"
#include "lang/tokenizer.h"
#include "model/search-defaults.h"
#include "tune/unit-names.h"

namespace ossicle {
namespace {

using Case = NormalizerOptions::Case;

/// Lowers a logit by more than any beam is wide.
constexpr float kMutingCost = 60;

/// The first column that has each name.
class ColumnIndex {
 public:
  explicit ColumnIndex(std::span<const std::string> names) {
    for (int i = 0; i < std::ssize(names); ++i) columns_.emplace(names[i], i + 1);
  }

  int Find(const std::string& name) const {
    const auto entry = columns_.find(name);
    return entry == columns_.end() ? RowSource::kRandom : entry->second;
  }

 private:
  std::unordered_map<std::string, int> columns_;
};

/// In lower case, and with the space named as pieces name it.
std::vector<std::string> PlainNames(std::span<const std::string> units) {
  std::vector<std::string> names = FoldUnits(units, Case::kLower);
  const int space = Tokenizer({units.begin(), units.end()}).space();
  if (space != Tokenizer::kNoSpace) names[space - 1] = kWordMark;
  return names;
}

int FindSimilar(const ColumnIndex& old, const std::string& plain, const std::string& latin) {
  if (TagLength(plain) == plain.size()) return RowSource::kRandom;
  const std::string mark(latin.starts_with(kWordMark) ? kWordMark : "");
  const std::string initial = latin.substr(mark.size(), 1);
  for (const std::string& name : {plain, latin, mark + initial, initial}) {
    if (const int column = old.Find(name); column != RowSource::kRandom) return column;
  }
  return RowSource::kRandom;
}

/// A line of a topology, to be edited.
class Line {
 public:
  explicit Line(std::string_view text) {
    for (const std::string_view field : SplitFields(text)) fields_.emplace_back(field);
  }

  bool IsAttentionBlock() const {
    return fields_[0] == "<TransformerBlock>" || fields_[0] == "<ConformerBlock>";
  }

  bool HasDropout() const {
    const auto key = std::ranges::find(fields_, "<DropoutRate>");
    return key != fields_.end() && Parse<float>(key[1], *key) > 0;
  }

  void Set(const std::string& key, auto value) {
    if (std::ranges::count(fields_, key) == 0) fields_.insert(fields_.end(), {key, ""});
    std::ranges::find(fields_, key)[1] = fmt::format("{}", value);
  }

  std::string text() const { return Join(fields_, " "); }

 private:
  std::vector<std::string> fields_;
};

/// Only the output layer changes its weights' shape or place.
Topology ChangeTopology(const Topology& old, int outputs, const ChangeUnitsOptions& options) {
  std::vector<Line> lines;
  for (const std::string_view line : Split(Trim(old.text()), '\n')) lines.emplace_back(line);
  lines.pop_back();
  lines.back().Set("<OutputDim>", outputs);
  if (options.output_rate_factor > 0) {
    lines.back().Set("<LearnRateCoef>", options.output_rate_factor);
  }
  std::string text;
  for (Line& line : lines) {
    if (options.block_dropout > 0 && line.IsAttentionBlock() && !line.HasDropout()) {
      line.Set("<DropoutRate>", options.block_dropout);
    }
    text += line.text() + '\n';
  }
  return Topology::Parse(fmt::format("{0}<Softmax> <InputDim> {1} <OutputDim> {1}", text, outputs),
                         "the new topology");
}

std::vector<float> ChangeOutputRows(const Model& old, const Topology& topology,
                                    std::span<const RowSource> sources,
                                    const ChangeUnitsOptions& options) {
  const Topology::Entry& last = topology.layers().back();
  const size_t width = last.layer->input_dim();
  std::vector<float> weights(topology.num_values());
  std::copy_n(old.weights.begin(), last.first_weight, weights.begin());
  std::ranges::copy(old.weights.span().subspan(old.topology.num_weights()),
                    weights.begin() + topology.num_weights());

  const std::span<float> to =
      std::span(weights).subspan(last.first_weight, last.layer->NumWeights());
  const float* from = &old.weights[last.first_weight];
  last.layer->Initialize(Random(options.seed), to);
  std::unordered_map<int, int> num_users;
  for (const RowSource& source : sources) ++num_users[source.column];
  for (size_t col = 0; col < sources.size(); ++col) {
    const auto [old_col, is_kept] = sources[col];
    float& bias = to[sources.size() * width + col];
    if (old_col != RowSource::kRandom) {
      std::copy_n(from + old_col * width, width, &to[col * width]);
      bias = from[old.topology.output_dim() * width + old_col];
      // Units that share a row share its probability, and one that is kept stays the likeliest.
      if (!is_kept) bias -= std::log(static_cast<float>(num_users[old_col]));
    }
    if (!is_kept && options.mute_new_units) bias -= kMutingCost;
  }
  return weights;
}

}  // namespace

std::vector<RowSource> MatchUnits(std::span<const std::string> old_units,
                                  std::span<const std::string> new_units) {
  const ColumnIndex by_name(old_units);
  const ColumnIndex by_plain_name(PlainNames(old_units));
  const std::vector<std::string> plain = PlainNames(new_units);
  const std::vector<std::string> latin = RomanizeUnits(plain);

  std::vector<RowSource> sources = {{.column = 0, .is_kept = true}};
  std::vector<bool> is_taken(old_units.size() + 1);
  const auto keep = [&](RowSource& source, int column) {
    if (column == RowSource::kRandom || is_taken[column]) return;
    source = {.column = column, .is_kept = true};
    is_taken[column] = true;
  };
  for (const std::string& unit : new_units) keep(sources.emplace_back(), by_name.Find(unit));
  for (size_t i = 0; i < new_units.size(); ++i) {
    RowSource& source = sources[i + 1];
    if (!source.is_kept) keep(source, by_plain_name.Find(plain[i]));
    if (!source.is_kept) source.column = FindSimilar(by_plain_name, plain[i], latin[i]);
  }
  return sources;
}

void ChangeUnitsOptions::Register(Options& options) {
  options.Add("seed", &seed, "Seed of the random rows.");
  options.Add("mute-new-units", &mute_new_units,
              "Make the new units all but impossible, to test the old model on a graph of them.");
  options.Add("output-rate-factor", &output_rate_factor,
              "The output layer's factor on the learning rate; 0 leaves it as it is.");
  options.Add("block-dropout", &block_dropout,
              "Give this rate of dropout to each attention block that has none.");
}

Model ChangeUnits(const Model& old, std::vector<std::string> units,
                  std::span<const RowSource> sources, const ChangeUnitsOptions& options) {
  RequireAtLeast("--output-rate-factor", options.output_rate_factor, 0);
  RequireInRange("--block-dropout", options.block_dropout, 0, 0.9);
  Model model = old;
  model.topology = ChangeTopology(old.topology, std::ssize(sources), options);
  model.units = std::move(units);
  model.weights = ChangeOutputRows(old, model.topology, sources, options);
  if (old.trained()) {
    model.label_counts.clear();
    for (const auto [column, is_kept] : sources) {
      model.label_counts.push_back(is_kept ? old.label_counts[column] : 1);
    }
  }
  // With new units for the most part, a model no longer knows its language better than an n-gram.
  const bool is_mostly_kept =
      2 * std::ranges::count(sources.subspan(1), true, &RowSource::is_kept) >
      std::ssize(model.units);
  model.search_defaults = UntunedSearchDefaults(old.search_defaults, is_mostly_kept);
  return model;
}

}  // namespace ossicle
