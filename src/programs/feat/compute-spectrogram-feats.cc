#include "programs/feat/feature-tool.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Compute log power spectra from audio.",
    .arguments = {"wav-rspecifier", "feats-wspecifier"},
    .example = "compute-spectrogram-feats --frame-length=20 scp:data/train/wav.scp ark:spectra.ark",
    .details =
        "The log energy takes the place of bin 0. At 16 kHz, Deep Speech 2's 160 bins are\n"
        "--frame-length=20 --round-to-power-of-two=false --num-bins=160.",
};

int Main(int argc, char** argv) {
  return RunFeatureTool(kDoc, FeatureKind::kSpectrogram, argc, argv);
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
