#pragma once

#include "base/tool.h"
#include "feat/feature-options.h"

namespace ossicle {

/// The main function of compute-fbank-feats, compute-mfcc-feats and compute-spectrogram-feats.
int RunFeatureTool(const ToolDoc& doc, FeatureKind kind, int argc, char** argv);

}  // namespace ossicle
