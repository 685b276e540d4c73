#include "lang/label-counts.h"

#include <algorithm>
#include <string>

#include "base/log.h"
#include "lang/oov.h"

namespace ossicle {
namespace {

// Far beyond any alphabet. It keeps a damaged label from claiming gigabytes.
constexpr int kMaxLabels = 1 << 24;

}  // namespace

void LabelCountOptions::Register(Options& options) {
  options.Add("add-blanks", &add_blanks,
              "Count L + 1 blanks (label 0) for each sequence of L labels, as label.counts needs.");
  options.Add("counts-dim", &counts_dim,
              "The number of counts, the blank's included; 0 means up to the largest label.");
}

LabelCounter::LabelCounter(const LabelCountOptions& options) : options_(options) {
  RequireInRange("counts-dim", options.counts_dim, 0, kMaxLabels);
  counts_.resize(std::max(options.counts_dim, 1));
}

void LabelCounter::Add(std::span<const int> labels) {
  const int first = options_.add_blanks ? 1 : 0;
  const int last = (options_.counts_dim > 0 ? options_.counts_dim : kMaxLabels) - 1;
  for (const int label : labels) {
    if (label < first || label > last) {
      throw Error(
          "the label {} is outside {} to {}. Check the labels, --add-blanks and --counts-dim.",
          label, first, last);
    }
    if (label >= std::ssize(counts_)) counts_.resize(label + 1);
    ++counts_[label];
  }
  if (options_.add_blanks) counts_[0] += static_cast<double>(labels.size() + 1);
}

std::vector<double> LabelCounter::Counts() const {
  std::vector<double> counts = counts_;
  MissingWords unseen;
  for (size_t label = 0; label < counts.size(); ++label) {
    if (counts[label] > 0) continue;
    counts[label] = 1;
    unseen.Add(std::to_string(label));
  }
  if (unseen.total() > 0) {
    Warn("{} of {} labels never occur, such as {}. Each is counted once.{}", unseen.total(),
         counts.size(), unseen.Examples(),
         counts_[0] == 0 ? " To count the blank, label 0, give --add-blanks." : "");
  }
  return counts;
}

}  // namespace ossicle
