#pragma once

#include <algorithm>
#include <cstdint>

namespace ossicle {

/// The CTC loss and the token accuracy of a network on some utterances.
struct Metrics {
  double loss = 0;  ///< in nats
  int64_t utterances = 0;
  int64_t labels = 0;
  int64_t errors = 0;  ///< edits from the greedy decoding to the labels

  double LossPerLabel() const { return loss / std::max<int64_t>(labels, 1); }

  /// In percent.
  double TokenAccuracy() const { return 100.0 * (labels - errors) / std::max<int64_t>(labels, 1); }

  Metrics& operator+=(const Metrics& other) {
    loss += other.loss;
    utterances += other.utterances;
    labels += other.labels;
    errors += other.errors;
    return *this;
  }
};

}  // namespace ossicle
