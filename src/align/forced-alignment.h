#pragma once

#include <vector>

#include "align/alignment-graph.h"
#include "base/matrix.h"
#include "base/options.h"

namespace ossicle {

struct AlignmentOptions {
  int max_active = 8000;

  void Register(Options& options);
  void Check() const;
};

struct Alignment {
  /// The frames [begin, end) of one unit.
  struct Unit {
    int unit;
    int tag;
    int begin;
    int end;
  };

  std::vector<int> columns;       ///< for each frame
  std::vector<float> shortfall;   ///< for each frame, how far the path scores below the best column
  std::vector<bool> is_wildcard;  ///< for each frame, whether a wildcard took it
  std::vector<Unit> units;

  /// Minus the mean shortfall in [begin, end); 0 is a perfect fit. Frames that would only dilute it
  /// are left out: a wildcard's, and those where both the path and the best column are the blank.
  /// It is the goodness of pronunciation (GOP) of those frames.
  /// A wildcard alone is neither right nor wrong, and has the fit log(1/2).
  double Fit(int begin, int end) const;
  double Fit() const { return Fit(0, static_cast<int>(columns.size())); }
};

/// The best path through `graph`. It is exact up to `max_active` states, and beyond that follows a
/// band of so many, so that time and memory grow linearly with a recording. Throws a Skip if there
/// are too few frames or no possible path, and an Error for a unit that the scores lack.
///   scores   [frames, units + 1], in the log domain, blank in column 0; rows need not sum to 1
Alignment Align(const Matrix& scores, const AlignmentGraph& graph, const AlignmentOptions& options);

}  // namespace ossicle
