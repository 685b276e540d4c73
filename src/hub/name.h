#pragma once

// The names that become parts of URLs and of paths in the cache. None that passes these checks can
// leave its folder.

#include <string>
#include <string_view>

namespace ossicle {

/// Whether `name` begins with "hf:".
bool IsHubName(std::string_view name);

struct HubName {
  /// Throws an Error unless `text` is "hf:OWNER/NAME[@REVISION]".
  static HubName Parse(std::string_view text);

  /// As a user would type it.
  std::string ToString() const;

  std::string id;        ///< "OWNER/NAME"
  std::string revision;  ///< a branch, a tag or a whole commit
};

/// Whether `text` is so many hexadecimal digits, in lower case.
bool IsHex(std::string_view text, size_t digits);

inline bool IsCommit(std::string_view text) { return IsHex(text, 40); }

/// Whether `path` is relative, has no part that is empty, "." or "..", and can be printed.
bool IsContainedPath(std::string_view path);

}  // namespace ossicle
