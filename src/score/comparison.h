#pragma once

#include <string>

#include "score/word-error-rate.h"

namespace ossicle {

/// For people to read: the error rates of systems A and B, their difference with its interval, and
/// whether that is significant. Both sets must be aligned, and scored on the same references and
/// speakers.
std::string FormatComparison(const ScoredSet& a, const ScoredSet& b);

/// The utterances in which B has fewer errors than A, and those in which it has more, aligned. Of
/// each kind it shows the `limit` that changed most, or all if that is negative.
std::string FormatChanges(const ScoredSet& a, const ScoredSet& b, int limit);

}  // namespace ossicle
