#pragma once

#include <span>
#include <vector>

namespace ossicle {

/// Sets `units` to the columns of `frame`, other than the blank's, that score above `floor`: at
/// most the best `max_units`, best first. Nearly all of the work is one vectorised pass.
void FindTopUnits(std::span<const float> frame, float floor, int max_units,
                  std::vector<int>* units);

}  // namespace ossicle
