#include <optional>

#include "base/tool.h"
#include "feat/cmvn.h"
#include "feat/pauses.h"
#include "io/input.h"
#include "io/table-loop.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Sum the statistics that apply-cmvn needs.",
    .arguments = {"feats-rspecifier", "stats-wspecifier-or-file"},
    .example = "compute-cmvn-stats --spk2utt=ark:spk2utt scp:feats.scp ark,scp:cmvn.ark,cmvn.scp",
    .details =
        "A table gets one entry for each utterance or, with --spk2utt, for each speaker. A plain\n"
        "file gets the sum over all utterances. Pauses are left out, as they are when a network\n"
        "scores the features, unless --weights says which frames count.",
};

/// Sums the speech of some utterances, or their pauses if they have nothing else.
struct SpeechAndPauseStats {
  DoubleMatrix speech;
  DoubleMatrix pauses;

  const DoubleMatrix& stats() const { return speech.empty() ? pauses : speech; }
};

class CmvnAccumulator {
 public:
  CmvnAccumulator(const std::string& weights_rspecifier, PauseDetector detector)
      : detector_(std::move(detector)) {
    if (!weights_rspecifier.empty()) weights_.emplace(weights_rspecifier);
  }

  void Add(const std::string& key, const Matrix& feats, SpeechAndPauseStats* sums) {
    if (feats.empty()) throw Skip("empty", "it has no frames.");
    if (!weights_) {
      const Matrix speech = SelectFrames(feats, detector_.SpeechFrames(feats));
      return speech.empty() ? AccumulateCmvnStats(feats, &sums->pauses)
                            : AccumulateCmvnStats(speech, &sums->speech);
    }
    const std::vector<float>* weights = weights_->Find(key);
    if (weights == nullptr) throw Skip("without weights", "it is not in {}.", weights_->name());
    AccumulateCmvnStats(feats, *weights, &sums->speech);
  }

 private:
  PauseDetector detector_;
  std::optional<RandomTableReader<std::vector<float>>> weights_;
};

PauseDetector DetectorFor(const PauseOptions& options, const std::string& rspecifier) {
  const std::string name = options.FindFeatureConfig(rspecifier);
  return options.skip_pauses && !name.empty() ? PauseDetector::For(ReadAll(name)) : PauseDetector();
}

Tally AccumulateBySpeaker(const Arguments& args, const std::string& spk2utt,
                          CmvnAccumulator& accumulator) {
  RandomTableReader<Matrix> table(args[0]);
  TableWriter writer(args[1]);
  Tally tally;
  Progress progress;
  for (TableReader<Words> speakers(spk2utt); speakers.Next();) {
    SpeechAndPauseStats sums;
    for (const std::string& key : speakers.value()) {
      tally.Attempt(key, [&] {
        const Matrix* feats = table.Find(key);
        if (feats == nullptr) throw Skip("without features", "it is not in {}.", args[0]);
        At(key, [&] { accumulator.Add(key, *feats, &sums); });
      });
      if (progress.Due()) progress.Show(speakers.Fraction(), tally.Summary());
    }
    if (sums.stats().empty()) {
      Warn("speaker {} has no usable utterance, and gets no statistics.", speakers.key());
    } else {
      writer.Write(speakers.key(), sums.stats());
    }
  }
  tally.RequireEnough(spk2utt);
  writer.Commit();
  return tally;
}

Tally AccumulateByUtterance(const Arguments& args, CmvnAccumulator& accumulator) {
  return MapTable<Matrix>(args[0], args[1], [&](const std::string& key, const Matrix& feats) {
    SpeechAndPauseStats sums;
    accumulator.Add(key, feats, &sums);
    return sums.stats();
  });
}

Tally AccumulateGlobal(const Arguments& args, bool binary, CmvnAccumulator& accumulator) {
  SpeechAndPauseStats sums;
  Tally tally = ForEachEntry<Matrix>(args[0], [&](const std::string& key, const Matrix& feats) {
    accumulator.Add(key, feats, &sums);
  });
  WriteObject(args[1], sums.stats(), binary);
  return tally;
}

int Main(int argc, char** argv) {
  std::string spk2utt;
  std::string weights;
  bool binary = true;
  PauseOptions pauses;
  return Tool(kDoc)
      .With("spk2utt", &spk2utt, "Table of each speaker's utterances.")
      .With("weights", &weights, "Table of vectors that give each frame a weight.")
      .With("binary", &binary, "Write a plain file in binary.")
      .With(pauses)
      .Run(argc, argv, [&](const Arguments& args) {
        CmvnAccumulator accumulator(weights, DetectorFor(pauses, args[0]));
        if (!spk2utt.empty()) return AccumulateBySpeaker(args, spk2utt, accumulator);
        return IsTableSpecifier(args[1]) ? AccumulateByUtterance(args, accumulator)
                                         : AccumulateGlobal(args, binary, accumulator);
      });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
