#include "io/input.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <new>
#include <utility>

#include "base/file-guard.h"
#include "base/line-reader.h"
#include "base/text-decoder.h"
#include "base/text.h"
#include "io/descriptor-buffer.h"
#include "io/gzip-buffer.h"
#include "io/mapped-file.h"
#include "io/specifier.h"
#include "io/subprocess.h"

namespace ossicle {
namespace {

constexpr std::streamsize kChunk = 1 << 16;

/// Gives the bytes that were taken from `source`, and then the rest of it.
class ReplayBuffer : public std::streambuf {
 public:
  ReplayBuffer(std::string taken, std::streambuf& source)
      : buffer_(std::move(taken)), source_(source) {
    setg(buffer_.data(), buffer_.data(), buffer_.data() + buffer_.size());
  }

 protected:
  int_type underflow() override {
    buffer_.resize(kChunk);
    const std::streamsize count = source_.sgetn(buffer_.data(), kChunk);
    setg(buffer_.data(), buffer_.data(), buffer_.data() + count);
    return count == 0 ? traits_type::eof() : traits_type::to_int_type(*gptr());
  }

 private:
  std::string buffer_;
  std::streambuf& source_;
};

SharedBytes ReadToEnd(std::streambuf& source) {
  // realloc moves a large block by remapping its pages, where a vector would hold it twice.
  std::unique_ptr<char, void (*)(void*)> block(nullptr, std::free);
  size_t size = 0;
  for (size_t capacity = kChunk;; capacity += capacity / 4) {
    char* const larger = static_cast<char*>(std::realloc(block.get(), capacity));
    if (larger == nullptr) throw std::bad_alloc();
    std::ignore = block.release();
    block.reset(larger);
    size += source.sgetn(larger + size, static_cast<std::streamsize>(capacity - size));
    if (size < capacity) return {{larger, size}, std::move(block)};
  }
}

}  // namespace

std::optional<FileOffset> FileOffset::Parse(std::string_view name) {
  const size_t colon = name.find_last_not_of("0123456789");
  if (colon == std::string_view::npos || colon == 0 || name[colon] != ':') return std::nullopt;
  const std::optional<int64_t> offset = TryParse<int64_t>(name.substr(colon + 1));
  if (!offset) return std::nullopt;
  return FileOffset{std::string(name.substr(0, colon)), *offset};
}

Input::Input(const std::string& name, Content content) : name_(Trim(name)) {
  std::optional<FileOffset> place;
  int descriptor = STDIN_FILENO;
  if (name_.empty() || name_ == "-") {
    name_ = "standard input";
  } else if (name_.ends_with('|')) {
    command_ = std::make_unique<Subprocess>(std::string(Trim(name_.substr(0, name_.size() - 1))),
                                            Subprocess::Role::kProducer);
    descriptor = command_->descriptor();
  } else {
    place = FileOffset::Parse(name_);
    descriptor = owned_descriptor_ = OpenFile(place ? place->path : name_);
  }

  try {
    ProtectInput(descriptor, place ? place->path : name_);
    reader_ = std::make_unique<DescriptorReader>(descriptor, name_, [this] {
      if (command_) command_->Finish();
    });
    if (place) {
      reader_->Seek(place->offset);
    } else if (reader_->StartsWith(kGzipMagic)) {
      gzip_ = std::make_unique<GzipReader>(*reader_, name_);
    }
    stream_.rdbuf(gzip_ ? gzip_.get() : reader_.get());
    if (!place && content != Content::kMedia) decoder_ = DecodeText(*stream_.rdbuf(), name_);
    if (decoder_) stream_.rdbuf(decoder_.get());
    start_ = reader_->Tell();
  } catch (...) {
    if (owned_descriptor_ >= 0) close(owned_descriptor_);
    throw;
  }
  stream_.exceptions(std::ios::badbit);  // Lets the buffers' errors through.
}

Input::~Input() {
  if (owned_descriptor_ >= 0) close(owned_descriptor_);
}

int Input::OpenFile(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) {
    const char* cause = std::strerror(errno);
    throw Error("cannot open {}: {}.{}", path, cause,
                IsTableSpecifier(path) ? " A plain file name is expected here, not a table." : "");
  }
  struct stat status {};
  if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)) size_ = status.st_size;
  return descriptor;
}

int64_t Input::Tell() const { return reader_->Tell(); }

void Input::Seek(int64_t offset) {
  reader_->Seek(offset);
  stream_.clear();
}

std::optional<double> Input::Fraction() const {
  if (!size_ || *size_ == 0) return std::nullopt;
  return static_cast<double>(Tell()) / static_cast<double>(*size_);
}

std::string Input::Peek(size_t count) {
  std::string start(count, '\0');
  start.resize(stream_.rdbuf()->sgetn(start.data(), std::ssize(start)));
  replay_ = std::make_unique<ReplayBuffer>(start, *stream_.rdbuf());
  stream_.rdbuf(replay_.get());
  return start;
}

SharedBytes Input::Contents() {
  if (!Seekable() || size_ <= start_) return ReadToEnd(*stream_.rdbuf());
  const SharedBytes file = MapFile(owned_descriptor_, name_);
  const size_t skipped = std::min<size_t>(start_, file.size());
  return file.Slice(skipped, file.size() - skipped);
}

void Input::Finish() {
  if (!command_ && !gzip_) return;
  stream_.clear();
  stream_.ignore(std::numeric_limits<std::streamsize>::max());
}

std::string ReadAll(const std::string& name) {
  Input input(name);
  std::string bytes;
  for (std::streamsize count = kChunk; count == kChunk;) {
    const size_t held = bytes.size();
    if (held > kLongestLine) {
      throw Error("{} is longer than {} MB. Is this the right file?", input.name(),
                  kLongestLine >> 20);
    }
    bytes.resize(held + kChunk);
    count = input.stream().rdbuf()->sgetn(bytes.data() + held, kChunk);
    bytes.resize(held + count);
  }
  return bytes;
}

}  // namespace ossicle
