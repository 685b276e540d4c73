#pragma once

#include <iosfwd>

#include "base/matrix.h"

namespace ossicle {

/// Whether the next byte begins a NumPy .npy file, as that of no Kaldi object does.
bool AtNpyFile(std::istream& stream);

/// Reads what numpy.save wrote: floats of 16, 32 or 64 bits, in two dimensions, or in three if the
/// first or second is a batch of one.
Matrix ReadNpyMatrix(std::istream& stream);

}  // namespace ossicle
