#pragma once

// The names of units in another letter case, or in another script.

#include <span>
#include <string>
#include <vector>

#include "base/normalizer.h"

namespace ossicle {

/// Each name in that case, by the rules of the language that the names suggest. Tags stay as they
/// are, and so does a letter that would become two. Two names may become one.
std::vector<std::string> FoldUnits(std::span<const std::string> units, NormalizerOptions::Case to);

/// Each name in unaccented small Latin letters, as ICU transliterates its script, such as "d" for
/// "Д". What has no such spelling stays as it is.
std::vector<std::string> RomanizeUnits(std::span<const std::string> units);

}  // namespace ossicle
