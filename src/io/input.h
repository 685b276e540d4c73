#pragma once

#include <cstdint>
#include <istream>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/line-reader.h"
#include "io/shared-array.h"

namespace ossicle {

class DescriptorReader;
class Subprocess;

/// A place inside a file, written `path:offset`.
struct FileOffset {
  std::string path;
  int64_t offset = 0;

  static std::optional<FileOffset> Parse(std::string_view name);
};

/// Opens a Kaldi input name: a path, `path:offset`, `-` for standard input, or `command |`. Gzip
/// data is recognised by its content and unpacked, and text that begins with a byte-order mark is
/// read as UTF-8 without one. Reading throws an Error on any failure; a failed command is reported
/// when its output ends.
class Input {
 public:
  enum class Content {
    kTextOrTables,
    kMedia,  ///< never text, though it may begin as UTF-16 does: MPEG audio can
  };

  explicit Input(const std::string& name, Content content = Content::kTextOrTables);
  ~Input();
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;

  std::istream& stream() { return stream_; }

  /// What messages call this input.
  const std::string& name() const { return name_; }

  /// Whether this is an ordinary file that is read as it stands, as Tell and Seek require.
  bool Seekable() const { return size_.has_value() && !gzip_ && !decoder_; }
  int64_t Tell() const;
  void Seek(int64_t offset);

  /// The share of an ordinary file that has been read.
  std::optional<double> Fraction() const;

  /// The first `count` bytes, or all if there are fewer; the stream still begins with them. Call it
  /// once, before any reading, and do not Tell or Seek afterwards.
  std::string Peek(size_t count);

  /// The whole of an input of which nothing has been read. It is mapped if it is Seekable, as
  /// mapped-file.h describes, and otherwise read to its end.
  SharedBytes Contents();

  /// For a reader that stops before the end: reads out a command or gzip data, so that a failure
  /// there is still reported.
  void Finish();

 private:
  int OpenFile(const std::string& path);

  std::string name_;
  int owned_descriptor_ = -1;
  std::optional<int64_t> size_;
  int64_t start_ = 0;  ///< the offset of the first byte that the stream gives
  std::unique_ptr<Subprocess> command_;
  std::unique_ptr<DescriptorReader> reader_;
  std::unique_ptr<std::streambuf> gzip_;
  std::unique_ptr<std::streambuf> decoder_;
  std::unique_ptr<std::streambuf> replay_;
  std::istream stream_{nullptr};
};

/// All the text of a file of settings. Throws an Error if it is far too long for one.
std::string ReadAll(const std::string& name);

/// Calls `action(line)` for each line of an input, as LineReader gives them. Its errors are
/// prefixed with "file:line".
template <typename Action>
void ForEachLine(const std::string& name, Action&& action) {
  Input input(name);
  LineReader(input.stream(), input.name()).ForEach(action);
}

}  // namespace ossicle
