#include "base/text.h"
#include "base/tool.h"
#include "feat/cmvn.h"
#include "io/table-loop.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Normalise the mean, and optionally the variance, of features.",
    .arguments = {"stats-rspecifier-or-file", "feats-rspecifier", "feats-wspecifier"},
    .example = "apply-cmvn --utt2spk=ark:utt2spk scp:cmvn.scp scp:feats.scp ark:-",
    .details = "The statistics come from compute-cmvn-stats. A plain file holds one set for all.",
};

std::vector<int> ParseColumns(std::string_view list) {
  std::vector<int> columns;
  if (list.empty()) return columns;
  for (const std::string_view column : Split(list, ':')) {
    columns.push_back(Parse<int>(column, "each column of --skip-dims"));
  }
  return columns;
}

int Main(int argc, char** argv) {
  std::string utt2spk;
  bool norm_means = true;
  bool norm_vars = false;
  bool reverse = false;
  std::string skip_dims;
  return Tool(kDoc)
      .With("utt2spk", &utt2spk, "Table of speakers, if the statistics are by speaker.")
      .With("norm-means", &norm_means, "Give each column mean 0. If false, features are copied.")
      .With("norm-vars", &norm_vars, "Give each column variance 1.")
      .With("reverse", &reverse, "Undo the normalisation.")
      .With("skip-dims", &skip_dims, "Columns to leave alone, from 0, such as 40:41:42.")
      .Run(argc, argv, [&](const Arguments& args) {
        if (!norm_means) {
          if (norm_vars) throw Error("--norm-vars=true needs --norm-means=true.");
          return MapTable<Matrix>(args[1], args[2], [](Matrix& feats) { return std::move(feats); });
        }
        const std::vector<int> exempt = ParseColumns(skip_dims);
        CmvnTable table(args[0], utt2spk);
        return MapTable<Matrix>(args[1], args[2], [&](const std::string& key, Matrix& feats) {
          DoubleMatrix stats = table.For(key);
          ExemptFromCmvn(exempt, &stats);
          if (reverse) {
            ReverseCmvn(stats, norm_vars, &feats);
          } else {
            ApplyCmvn(stats, norm_vars, &feats);
          }
          return std::move(feats);
        });
      });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
