#pragma once

#include <string>

#include "io/matrix-codec.h"
#include "io/table-loop.h"

namespace ossicle {

/// Reads only a matrix's header, so it serves scripts and not archives.
template <>
struct Codec<MatrixShape> {
  static MatrixShape Read(std::istream& stream) { return ReadMatrixShape(stream); }
  static MatrixShape Range(MatrixShape shape, std::string_view range) {
    return shape.Within(range);
  }
};

/// Calls `action(key, shape)` for each matrix of a table, and reads no more than it must.
template <typename Action>
Tally ForEachShape(const std::string& rspecifier, Action&& action) {
  if (ReadSpecifier::Parse(rspecifier).is_script) {
    return ForEachEntry<MatrixShape>(rspecifier, action);
  }
  return ForEachEntry<Matrix>(rspecifier, [&](const std::string& key, const Matrix& matrix) {
    action(key, MatrixShape{matrix.rows(), matrix.cols()});
  });
}

/// Writes one side of each matrix, such as &MatrixShape::rows, to a table.
inline Tally WriteSizes(const std::string& rspecifier, const std::string& wspecifier,
                        int MatrixShape::*side) {
  TableWriter writer(wspecifier);
  Tally tally = ForEachShape(rspecifier, [&](const std::string& key, MatrixShape shape) {
    writer.Write(key, shape.*side);
  });
  writer.Commit();
  return tally;
}

}  // namespace ossicle
