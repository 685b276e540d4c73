#pragma once

// The loops that most programs consist of.

#include <string>
#include <type_traits>

#include "base/progress.h"
#include "base/tally.h"
#include "io/table-reader.h"
#include "io/table-writer.h"

namespace ossicle {

/// Calls `action(key, value)` for each entry, and shows progress. The action may throw a Skip to
/// pass over the entry; any other Error is given the entry's place. Throws if nothing was done.
template <typename T, typename Action>
Tally ForEachEntry(const std::string& rspecifier, Action&& action) {
  Tally tally;
  Progress progress;
  TableReader<T> reader(rspecifier);
  while (reader.Next()) {
    tally.Attempt(reader.key(),
                  [&] { At(reader.Place(), [&] { action(reader.key(), reader.value()); }); });
    if (progress.Due()) progress.Show(reader.Fraction(), tally.Summary());
  }
  tally.CountUnreadable(reader.num_unreadable());
  tally.RequireEnough(rspecifier);
  return tally;
}

/// Writes `map(value)` or `map(key, value)` under each entry's key.
template <typename T, typename Map>
Tally MapTable(const std::string& rspecifier, const std::string& wspecifier, Map&& map) {
  TableWriter writer(wspecifier);
  Tally tally = ForEachEntry<T>(rspecifier, [&](const std::string& key, T& value) {
    if constexpr (std::is_invocable_v<Map, T&>) {
      writer.Write(key, map(value));
    } else {
      writer.Write(key, map(key, value));
    }
  });
  writer.Commit();
  return tally;
}

}  // namespace ossicle
