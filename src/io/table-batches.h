#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/matrix.h"
#include "base/progress.h"
#include "base/tally.h"
#include "io/table-reader.h"

namespace ossicle {

struct BatchLimits {
  int matrices;
  int64_t rows;  ///< in all; a matrix with more is a batch by itself
};

/// Works through a table of matrices in batches of neighbours, and shows progress.
///   prepare(key, matrix)   returns the matrix to put in the batch
///   compute(matrices)      returns a vector with a result for each
///   deliver(key, result)   is called in the order of the table
/// The first and the last may throw a Skip. Throws if nothing was done.
template <typename Prepare, typename Compute, typename Deliver>
Tally ForEachBatch(const std::string& rspecifier, const BatchLimits& limits, const Prepare& prepare,
                   const Compute& compute, const Deliver& deliver) {
  Tally tally;
  Progress progress;
  TableReader<Matrix> reader(rspecifier);
  std::vector<std::string> keys;
  std::vector<Matrix> batch;
  int64_t rows = 0;

  const auto finish_batch = [&] {
    if (batch.empty()) return;
    const std::string place = keys.size() == 1 ? keys[0] : keys[0] + " to " + keys.back();
    auto results = At(place, [&] { return compute(std::span<const Matrix>(batch)); });
    for (size_t i = 0; i < keys.size(); ++i) {
      tally.Attempt(keys[i], [&] { deliver(keys[i], std::move(results[i])); });
    }
    keys.clear();
    batch.clear();
    rows = 0;
    if (progress.Due()) progress.Show(reader.Fraction(), tally.Summary());
  };

  while (reader.Next()) {
    Matrix matrix;
    try {
      matrix = At(reader.Place(), [&] { return prepare(reader.key(), std::move(reader.value())); });
    } catch (const Skip& skip) {
      tally.CountSkipped(reader.key(), skip);
      continue;
    }
    if (rows + matrix.rows() > limits.rows) finish_batch();
    rows += matrix.rows();
    keys.push_back(reader.key());
    batch.push_back(std::move(matrix));
    if (std::ssize(batch) == limits.matrices) finish_batch();
  }
  finish_batch();
  tally.CountUnreadable(reader.num_unreadable());
  tally.RequireEnough(rspecifier);
  return tally;
}

}  // namespace ossicle
