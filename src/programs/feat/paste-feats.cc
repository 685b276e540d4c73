#include <algorithm>
#include <deque>
#include <string>
#include <vector>

#include "base/tool.h"
#include "programs/feat/copy.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Put the features of several tables, or files, side by side.",
    .arguments = {"feats-rspecifier", "more-feats-rspecifier...", "feats-wspecifier"},
    .example = "paste-feats --length-tolerance=2 scp:fbank.scp ark:pitch.ark ark:both.ark",
    .details =
        "An utterance of the first table is skipped if another lacks it. An archive that is not\n"
        "read as ark,s,cs is kept in memory.",
};

Matrix Paste(const std::vector<const Matrix*>& parts, int tolerance) {
  const auto [shortest, longest] = std::ranges::minmax(parts, {}, &Matrix::rows);
  if (shortest->empty()) throw Skip("empty", "it has no frames.");
  if (longest->rows() - shortest->rows() > tolerance) {
    throw Skip("of unequal lengths", "it has from {} to {} frames, and --length-tolerance is {}.",
               shortest->rows(), longest->rows(), tolerance);
  }
  std::vector<float> values;
  for (int row = 0; row < shortest->rows(); ++row) {
    for (const Matrix* part : parts) {
      values.insert(values.end(), part->Row(row).begin(), part->Row(row).end());
    }
  }
  const auto dim = static_cast<int>(values.size() / shortest->rows());
  return {shortest->rows(), dim, std::move(values)};
}

Tally PasteAll(const Arguments& args, int tolerance, bool binary) {
  RequireAtLeast("--length-tolerance", tolerance, 0);
  const std::string output = args[args.size() - 1];
  std::deque<RandomTableReader<Matrix>> tables;
  std::deque<Matrix> files;
  for (size_t i = 1; i + 1 < args.size(); ++i) {
    if (AreTables(args[i], output)) {
      tables.emplace_back(args[i]);
    } else {
      files.push_back(ReadObject<Matrix>(args[i]));
    }
  }
  const auto paste = [&](const std::string& key, const Matrix& first) {
    std::vector<const Matrix*> parts = {&first};
    for (const Matrix& file : files) parts.push_back(&file);
    for (RandomTableReader<Matrix>& table : tables) {
      parts.push_back(table.Find(key));
      if (parts.back() == nullptr) throw Skip("missing", "{} lacks it.", table.name());
    }
    return Paste(parts, tolerance);
  };
  return CopyTableOrObject<Matrix>(args[0], output, binary, paste);
}

int Main(int argc, char** argv) {
  int tolerance = 0;
  bool binary = true;
  return Tool(kDoc)
      .With("length-tolerance", &tolerance,
            "Cut to the shortest if lengths differ by at most so many frames; otherwise skip.")
      .With("binary", &binary, "Write a plain file in binary.")
      .Run(argc, argv, [&](const Arguments& args) { return PasteAll(args, tolerance, binary); });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
