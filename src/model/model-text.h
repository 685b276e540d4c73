#pragma once

// The text form of a ModelFile, which docs/formats.md shows:
//
//   ossicle-model 2
//   units lines 1            a text: its key, and how many lines follow
//   a
//   layers.1.bias numbers 2  a tensor: its name and shape
//   0.5 -0.5
//   checksum none

#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

#include "model/model-file.h"

namespace ossicle {

/// Begins the first line, and the version follows it.
inline constexpr std::string_view kModelTextMagic = "ossicle-model ";

/// A file's contents, and the checksum that it states for them.
struct UnverifiedModelFile {
  ModelFile file;
  std::string checksum;
};

UnverifiedModelFile ParseModelText(std::string_view text);
void WriteModelText(const ModelFile& file, std::ostream& stream);

/// Removes the first line from `text`, and returns it without its LF.
std::string_view TakeLine(std::string_view& text);

/// Removes the lines that hold the first `count` numbers.
std::vector<float> TakeNumbers(std::string_view& text, size_t count);

}  // namespace ossicle
