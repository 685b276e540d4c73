#include <unordered_set>

#include "base/tool.h"
#include "io/table-loop.h"
#include "lang/tokenizer.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Turn transcripts into sequences of unit ids, for training.",
    .arguments = {"lang-dir", "text", "labels-wspecifier"},
    .example = "prepare-labels --oov='<UNK>' data/lang data/train/text ark,t:exp/labels.tr.gz",
    .details =
        "A word gets its most probable pronunciation, or among equals the first. Where the units\n"
        "are characters, the space unit goes between words. Chinese, Thai and the like may be\n"
        "spaced in any way: what is not a word of the lexicon is divided into its words.",
};

Tally WriteLabels(const Tokenizer& tokenizer, double max_oov_rate, const std::string& text,
                  const std::string& wspecifier) {
  const bool is_rspecifier = text.starts_with("ark:") || text.starts_with("ark,");
  TableWriter writer(wspecifier);
  std::unordered_set<std::string> seen;
  OovStats stats;
  Tally tally = ForEachEntry<Words>(
      is_rspecifier ? text : "ark:" + text, [&](const std::string& key, const Words& words) {
        if (!seen.insert(key).second) {
          throw Error("this id has a second transcript. Run utils/fix_data_dir.sh.");
        }
        writer.Write(key, tokenizer.Encode(words, &stats));
      });
  stats.Report(text, tokenizer.oov_word(), max_oov_rate);
  writer.Commit();
  return tally;
}

int Main(int argc, char** argv) {
  std::string oov;
  double max_oov_rate = kMaxOovRate;
  return Tool(kDoc)
      .With("oov", &oov,
            "The word that stands for those outside the lexicon; if empty, <UNK> or <unk>.")
      .With("max-unknown-share", &max_oov_rate,
            "Fail if a greater share of the words is outside the lexicon.")
      .Run(argc, argv, [&](const Arguments& args) {
        RequireInRange("--max-unknown-share", max_oov_rate, 0, 1);
        const Tokenizer tokenizer(Lang::Read(args[0]), oov);
        return WriteLabels(tokenizer, max_oov_rate, args[1], args[2]);
      });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
