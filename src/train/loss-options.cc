#include "train/loss-options.h"

#include "train/denominator.h"

namespace ossicle {

void LossOptions::Register(Options& options) {
  options.AddChoice(
      "criterion", &kind, {{"ctc", LossKind::kCtc}, {"ctc-crf", LossKind::kCtcCrf}},
      "The loss. ctc-crf normalises CTC over an n-gram model of the training labels.");
  options.Add("crf-order", &crf_order,
              "The order of that model. 0 is the highest up to 4 that costs little time.");
  options.Add("crf-ctc-weight", &crf_ctc_weight, "ctc-crf adds so many times CTC's own gradient.");
  options.Add("intermediate-ctc-weight", &intermediate_weight,
              "Such as 0.3: the share of the loss that is CTC's on the middle layer, through the "
              "same output layer.");
}

void LossOptions::Check() const {
  if (crf_order != 0) RequireInRange("--crf-order", crf_order, 2, Denominator::kMaxOrder);
  RequireInRange("--crf-ctc-weight", crf_ctc_weight, 0, 100);
  RequireInRange("--intermediate-ctc-weight", intermediate_weight, 0, 0.9);
}

}  // namespace ossicle
