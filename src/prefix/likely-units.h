#pragma once

#include <span>
#include <vector>

namespace ossicle {

/// Sets `units` to the columns of `frame`, other than the blank's, that score above `floor`: at
/// most the best `most` of them, best first. Nearly all of the work is one vectorised pass.
void FindLikelyUnits(std::span<const float> frame, float floor, int most, std::vector<int>* units);

}  // namespace ossicle
