#pragma once

#include <string>

#include "base/file-guard.h"
#include "io/table-loop.h"

namespace ossicle {

/// Whether both names are tables. Throws if only one is.
inline bool AreTables(const std::string& from, const std::string& to) {
  if (IsTableSpecifier(from) == IsTableSpecifier(to)) return IsTableSpecifier(from);
  throw Error("one of \"{}\" and \"{}\" is a table and the other a file. Is ark: or scp: missing?",
              from, to);
}

/// Lets the copy take the place of its source. Call it only if the copy changes no value.
inline void AllowCopyInPlace(const std::string& from) {
  if (!IsTableSpecifier(from)) return AllowReplacing(from);
  const ReadSpecifier table = ReadSpecifier::Parse(from);
  if (!table.permissive) AllowReplacing(table.input);
}

/// Writes `map(key, value)` for each entry of a table or, if both names are plain files, for the
/// one object there. `binary` applies to a plain file.
template <typename T, typename Map>
Tally CopyTableOrObject(const std::string& from, const std::string& to, bool binary, Map&& map) {
  if (AreTables(from, to)) return MapTable<T>(from, to, map);
  T value = ReadObject<T>(from);
  WriteObject(to, map(from, value), binary);
  Tally tally;
  tally.CountDone();
  return tally;
}

}  // namespace ossicle
