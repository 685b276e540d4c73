#pragma once

// The two ways in which a search over a graph fails an utterance.

#include <string>
#include <string_view>

#include "base/log.h"

namespace ossicle {

[[noreturn]] inline void ThrowNoPath() {
  throw Skip("without a path", "no path lasts for all its frames. Try a wider --beam.");
}

/// For an utterance whose paths all end outside the graph's final states. Throws a Skip, or with
/// `allow_partial` warns; `consequence` is then such as "its words are partial".
inline void ReportNoFinalState(const std::string& key, bool allow_partial,
                               std::string_view consequence) {
  if (!allow_partial) {
    throw Skip("unfinished",
               "no path reached a final state. Try a wider --beam, or --allow-partial=true.");
  }
  Warn("{}: no path reached a final state, so {}. Try a wider --beam.", key, consequence);
}

}  // namespace ossicle
