#pragma once

// Files that are mapped into memory, so that processes share their pages.
//
// Renaming another file over a mapped one, as Output does, leaves the mapping as it was. But `cp`
// rewrites a file in place, which would end the program with SIGBUS or silently change its data.
// So the pages that a file has lost read as zeros, and whoever computes from a mapping checks it
// before handing on the result. Every Output checks all of them before it writes.

#include <cstddef>
#include <span>
#include <string>

#include "io/shared-array.h"

namespace ossicle {

/// All of an ordinary file that is not empty. The descriptor stays the caller's, and `name` is what
/// messages call the file. The first call installs a handler of SIGBUS, which passes any signal
/// that is not about these files to the handler before it.
SharedBytes MapFile(int descriptor, const std::string& name);

/// Stops counting these bytes of a mapped file as this process's memory. They stay in the page
/// cache, and reading them again brings them back. Other memory is left alone.
void ReleaseMappedPages(std::span<const std::byte> bytes);

/// Throws an Error that names the file which is mapped at `address`, if it has changed since it was
/// opened. Other memory always passes.
void RequireMappingIntact(const void* address);

/// The same for every file that is still mapped.
void RequireMappedFilesIntact();

}  // namespace ossicle
