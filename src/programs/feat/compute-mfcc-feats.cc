#include "programs/feat/feature-tool.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Compute mel-frequency cepstral coefficients from audio.",
    .arguments = {"wav-rspecifier", "feats-wspecifier"},
    .example = "compute-mfcc-feats --use-energy=false scp:data/train/wav.scp ark:mfcc.ark",
};

int Main(int argc, char** argv) { return RunFeatureTool(kDoc, FeatureKind::kMfcc, argc, argv); }

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
