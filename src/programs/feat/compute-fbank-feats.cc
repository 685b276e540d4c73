#include "programs/feat/feature-tool.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Compute log mel filterbank features from audio.",
    .arguments = {"wav-rspecifier", "feats-wspecifier"},
    .example = "compute-fbank-feats --num-mel-bins=40 scp:data/train/wav.scp ark:fbank.ark",
};

int Main(int argc, char** argv) { return RunFeatureTool(kDoc, FeatureKind::kFbank, argc, argv); }

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
