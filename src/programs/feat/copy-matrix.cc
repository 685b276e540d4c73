#include <algorithm>
#include <cmath>

#include "base/tool.h"
#include "programs/feat/copy.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Copy matrices, and optionally apply a function to their elements.",
    .arguments = {"rspecifier-or-file", "wspecifier-or-file"},
    .example = "copy-matrix --apply-exp=true ark:log-posteriors.ark ark,t:-",
    .details = "The scale comes first, then one of log, exp and softmax, and then the power.",
};

void Softmax(std::span<float> row) {
  const float greatest = std::ranges::max(row);
  double sum = 0;
  for (float& x : row) sum += x = std::exp(x - greatest);
  for (float& x : row) x /= sum;
}

struct RowTransform {
  float scale = 1;
  bool log = false;
  bool exp = false;
  bool softmax = false;
  float power = 1;

  bool operator==(const RowTransform&) const = default;

  void Register(Options& options) {
    options.Add("scale", &scale, "Multiply each element by this.");
    options.Add("apply-log", &log, "Take logarithms, after raising elements to at least 1e-20.");
    options.Add("apply-exp", &exp, "Take exponentials.");
    options.Add("apply-softmax-per-row", &softmax, "Turn each row into probabilities.");
    options.Add("apply-power", &power, "Raise each element to this power.");
  }

  void Apply(std::span<float> row) const {
    for (float& x : row) {
      x *= scale;
      if (log) x = std::log(std::max(x, 1e-20F));
      if (exp) x = std::exp(x);
    }
    if (softmax) Softmax(row);
    if (power == 1) return;
    for (float& x : row) {
      if (x < 0 && power != std::floor(power)) {
        throw Error("--apply-power={} cannot be applied to the negative element {}.", power, x);
      }
      x = std::pow(x, power);
    }
  }
};

int Main(int argc, char** argv) {
  bool binary = true;
  RowTransform transform;
  Tool tool(kDoc);
  tool.With("binary", &binary, "Write a plain file in binary.").With(transform);
  return tool.Run(argc, argv, [&](const Arguments& args) {
    if (transform.log + transform.exp + transform.softmax > 1) {
      throw Error("give only one of --apply-log, --apply-exp and --apply-softmax-per-row.");
    }
    if (transform == RowTransform()) AllowCopyInPlace(args[0]);
    const auto apply = [&](const std::string&, Matrix& matrix) {
      for (int row = 0; row < matrix.rows(); ++row) transform.Apply(matrix.Row(row));
      return std::move(matrix);
    };
    return CopyTableOrObject<Matrix>(args[0], args[1], binary, apply);
  });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
