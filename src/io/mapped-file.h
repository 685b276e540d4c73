#pragma once

// Files that are mapped into memory, so that processes share their pages.
//
// Renaming another file over a mapped one, as Output does, leaves the mapping as it was. But `cp`
// rewrites a file in place, which would end the program with SIGBUS or silently change its data.
// So the pages that a file has lost read as zeros, and RequireMappedFilesIntact, which every Output
// calls before it writes, keeps what was computed from them from leaving the program.

#include <string>

#include "io/shared-array.h"

namespace ossicle {

/// All of an ordinary file that is not empty. The descriptor stays the caller's, and `name` is what
/// messages call the file. The first call installs a handler of SIGBUS.
SharedBytes MapFile(int descriptor, const std::string& name);

/// Throws an Error that names any file that is still mapped and has changed since it was opened.
void RequireMappedFilesIntact();

}  // namespace ossicle
