#pragma once

#include <memory>
#include <streambuf>
#include <string>

namespace ossicle {

/// Takes a byte-order mark from the start of `source`. If it announces UTF-16 or UTF-32, returns a
/// buffer that reads the rest as UTF-8, and throws an Error that names `name` where that is
/// damaged. Otherwise returns null, and `source` is to be read as it is.
std::unique_ptr<std::streambuf> DecodeText(std::streambuf& source, const std::string& name);

}  // namespace ossicle
