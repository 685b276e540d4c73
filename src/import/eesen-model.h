#pragma once

// EESEN's model files. docs/formats.md says what is kept of them.

#include <iosfwd>
#include <string_view>

#include "model/model.h"

namespace ossicle {

/// Whether a file that begins so could be one: it has Kaldi's binary mark, or a <token>.
bool MayBeEesenModel(std::string_view start);

/// The topology and weights of a binary or text model, which wants priors as EESEN's recipes do.
/// Memory grows only as data arrives.
Model ReadEesenModel(std::istream& stream);

}  // namespace ossicle
