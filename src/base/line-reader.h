#pragma once

#include <cstdint>
#include <iosfwd>
#include <memory>
#include <streambuf>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/text.h"

namespace ossicle {

/// The longest line that any reader accepts, in bytes.
inline constexpr size_t kLongestLine = size_t{64} << 20;

/// Reads up to the next LF or CR, and leaves that in the stream.
std::string ReadToEndOfLine(std::istream& stream);

/// Reads text as people save it: UTF-8, or UTF-16 with its mark. Any line ending, blank lines and
/// outer white space all vanish. A line in another encoding is an Error that names the place.
class LineReader {
 public:
  /// `name` is what messages call the stream.
  LineReader(std::istream& stream, std::string name);

  /// Lets other encodings through, for formats that hold prose which is never used.
  void AllowAnyEncoding() { check_encoding_ = false; }

  /// Moves to the next line that is not blank; false at the end.
  bool Next();

  std::string_view line() const { return line_; }

  /// The line with its outer white space, for SplitSymbols.
  std::string_view untrimmed_line() const { return buffer_; }

  int64_t line_number() const { return line_number_; }

  /// "file:line".
  std::string Place() const { return fmt::format("{}:{}", name_, line_number_); }

  /// Calls `action(line)` for each remaining line. Its errors are prefixed with the place.
  template <typename Action>
  void ForEach(Action&& action) {
    while (Next()) {
      try {
        action(line_);
      } catch (const Error& error) {
        throw Error("{}: {}", Place(), error.what());
      }
    }
  }

 private:
  std::string name_;
  std::unique_ptr<std::streambuf> decoder_;
  std::streambuf& source_;
  std::string buffer_;
  std::string_view line_;
  int64_t line_number_ = 0;
  bool check_encoding_ = true;
};

}  // namespace ossicle
