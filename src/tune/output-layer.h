#pragma once

// Giving a model other units, with as much of what it has learnt as they can use.

#include <span>
#include <string>
#include <vector>

#include "base/options.h"
#include "model/model.h"

namespace ossicle {

/// Where a row of the new output layer comes from.
struct RowSource {
  static constexpr int kRandom = -1;

  int column = kRandom;  ///< of the old output layer
  bool is_kept = false;  ///< whether it is the same unit, and not only one that sounds like it

  bool operator==(const RowSource&) const = default;
};

/// One for each new column, the blank's first. A unit is kept if an old one has its name, or else
/// its name in another letter case. Any other borrows the row of the old unit that its spelling in
/// Latin letters has or begins with, which spares CTC its slow start from nothing but blanks.
std::vector<RowSource> MatchUnits(std::span<const std::string> old_units,
                                  std::span<const std::string> new_units);

struct ChangeUnitsOptions {
  int seed = 777;
  bool mute_new_units = false;
  float output_rate_factor = 0;
  float block_dropout = 0;

  void Register(Options& options);
};

/// `old` must end in an <AffineTransform>, and `sources` be those of MatchUnits.
Model ChangeUnits(const Model& old, std::vector<std::string> units,
                  std::span<const RowSource> sources, const ChangeUnitsOptions& options);

}  // namespace ossicle
