#include "model/priors.h"

#include <cmath>
#include <numeric>

#include "base/log.h"
#include "io/table-reader.h"

namespace ossicle {
namespace {

// Low enough that no search takes the unit, yet safe to scale and add.
constexpr float kRuledOut = -1e10F;

}  // namespace

void PriorOptions::Register(Options& options) {
  options.Add("class-frame-counts", &counts_name,
              "Divide by the priors that this vector of counts gives, such as label.counts.");
  options.Add("use-priors", &use_model_counts, "Divide by the priors that the model stores.");
  options.Add("prior-scale", &scale, "Power to which the priors are raised.");
  options.Add("prior-cutoff", &cutoff, "A unit whose count is below this is ruled out.");
  options.Add("blank-scale", &blank_scale,
              "Factor on the blank's prior. A larger one makes the blank less likely.");
}

std::vector<double> ReadLabelCounts(const std::string& name, int num_outputs) {
  std::vector<double> counts = ReadObject<std::vector<double>>(name);
  const int64_t missing = num_outputs - std::ssize(counts);
  if (missing < 0 || 2 * missing > num_outputs) {
    throw Error("{} has {} counts, but the network has {} outputs. Is it of another experiment?",
                name, counts.size(), num_outputs);
  }
  for (const double count : counts) {
    if (!std::isfinite(count) || count < 0) {
      throw Error("{} has the impossible count {}.", name, count);
    }
  }
  if (missing > 0)
    Log("{} stops short, so the last {} of the units count as unseen.", name, missing);
  counts.resize(num_outputs);
  return counts;
}

std::vector<float> PriorOffsets(const PriorOptions& options, const Model& model) {
  if (options.counts_name.empty() && !options.use_model_counts) return {};
  RequireAtLeast("--blank-scale", options.blank_scale, 1e-20);
  RequireAtLeast("--prior-cutoff", options.cutoff, 1e-30);

  std::vector<double> counts(model.label_counts.begin(), model.label_counts.end());
  if (!options.counts_name.empty()) {
    counts = ReadLabelCounts(options.counts_name, model.topology.output_dim());
  } else if (counts.empty()) {
    throw Error("the model stores no priors, as it was never trained. Use --class-frame-counts.");
  }

  const double blanks = counts[0] * options.blank_scale;
  const double total = std::accumulate(counts.begin() + 1, counts.end(), blanks);
  std::vector<float> offsets(counts.size(), kRuledOut);
  for (size_t i = 0; i < counts.size(); ++i) {
    if (!std::isfinite(counts[i]) || counts[i] < 0) {
      throw Error("the model stores the impossible count {}.", counts[i]);
    }
    if (counts[i] < options.cutoff) continue;
    offsets[i] = -options.scale * std::log((i == 0 ? blanks : counts[i]) / total);
  }
  return offsets;
}

}  // namespace ossicle
