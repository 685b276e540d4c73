#include "base/line-reader.h"

#include <istream>

#include "base/text-decoder.h"
#include "base/text.h"

namespace ossicle {
namespace {

std::string ReadToEndOfLine(std::streambuf& source) {
  std::string line;
  for (int c = source.sgetc(); c != EOF && c != '\n' && c != '\r'; c = source.snextc()) {
    if (line.size() == kLongestLine) {
      throw Error("a line is longer than {} MB. Is this a text file?", kLongestLine >> 20);
    }
    line.push_back(static_cast<char>(c));
  }
  return line;
}

}  // namespace

std::string ReadToEndOfLine(std::istream& stream) { return ReadToEndOfLine(*stream.rdbuf()); }

LineReader::LineReader(std::istream& stream, std::string name)
    : name_(std::move(name)),
      decoder_(DecodeText(*stream.rdbuf(), name_)),
      source_(decoder_ ? *decoder_ : *stream.rdbuf()) {}

bool LineReader::Next() {
  while (source_.sgetc() != EOF) {
    ++line_number_;
    try {
      buffer_ = ReadToEndOfLine(source_);
      if (check_encoding_) RequireUtf8(buffer_);
    } catch (const Error& error) {
      throw Error("{}: {}", Place(), error.what());
    }
    if (source_.sbumpc() == '\r' && source_.sgetc() == '\n') source_.sbumpc();

    line_ = Trim(buffer_);
    if (!line_.empty()) return true;
  }
  return false;
}

}  // namespace ossicle
