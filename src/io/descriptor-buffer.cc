#include "io/descriptor-buffer.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "io/mapped-file.h"

namespace ossicle {
namespace {

// Small for reading, since a jump to a matrix's header should not fetch its whole body.
constexpr size_t kReadBufferSize = 16 << 10;
constexpr size_t kWriteBufferSize = 64 << 10;

}  // namespace

DescriptorReader::DescriptorReader(int descriptor, std::string name, std::function<void()> at_end)
    : descriptor_(descriptor),
      name_(std::move(name)),
      at_end_(std::move(at_end)),
      buffer_(new char[kReadBufferSize]) {
  setg(buffer_.get(), buffer_.get(), buffer_.get());
}

void DescriptorReader::Seek(int64_t offset) {
  if (offset <= end_offset_ && end_offset_ - offset <= egptr() - eback()) {
    setg(eback(), egptr() - (end_offset_ - offset), egptr());
    return;
  }
  if (lseek(descriptor_, offset, SEEK_SET) < 0) {
    throw Error("cannot go to byte {} of {}: {}.", offset, name_, std::strerror(errno));
  }
  end_offset_ = offset;
  ended_ = false;
  setg(buffer_.get(), buffer_.get(), buffer_.get());
}

bool DescriptorReader::StartsWith(std::string_view prefix) {
  size_t held = egptr() - gptr();
  if (held < prefix.size()) {
    std::memmove(buffer_.get(), gptr(), held);
    while (held < prefix.size() && !ended_) {
      held += ReadSome(buffer_.get() + held, kReadBufferSize - held);
    }
    setg(buffer_.get(), buffer_.get(), buffer_.get() + held);
  }
  return std::string_view(gptr(), held).starts_with(prefix);
}

size_t DescriptorReader::ReadSome(char* destination, size_t capacity) {
  while (!ended_) {
    const ssize_t count = read(descriptor_, destination, capacity);
    if (count > 0) {
      end_offset_ += count;
      return count;
    }
    if (count == 0) {
      ended_ = true;
      at_end_();
    } else if (errno != EINTR) {
      throw Error("cannot read {}: {}.", name_, std::strerror(errno));
    }
  }
  return 0;
}

DescriptorReader::int_type DescriptorReader::underflow() {
  const size_t count = ReadSome(buffer_.get(), kReadBufferSize);
  setg(buffer_.get(), buffer_.get(), buffer_.get() + count);
  return count == 0 ? traits_type::eof() : traits_type::to_int_type(*gptr());
}

std::streamsize DescriptorReader::xsgetn(char* destination, std::streamsize count) {
  if (count < static_cast<std::streamsize>(kReadBufferSize)) {
    return std::streambuf::xsgetn(destination, count);
  }
  std::streamsize done = egptr() - gptr();
  std::copy(gptr(), egptr(), destination);
  setg(buffer_.get(), buffer_.get(), buffer_.get());
  while (done < count && !ended_) done += ReadSome(destination + done, count - done);
  return done;
}

DescriptorWriter::DescriptorWriter(int descriptor, std::string name,
                                   std::function<void()> on_broken_pipe)
    : descriptor_(descriptor),
      name_(std::move(name)),
      on_broken_pipe_(std::move(on_broken_pipe)),
      buffer_(new char[kWriteBufferSize]) {
  setp(buffer_.get(), buffer_.get() + kWriteBufferSize);
}

DescriptorWriter::int_type DescriptorWriter::overflow(int_type c) {
  sync();
  return c == traits_type::eof() ? traits_type::not_eof(c) : sputc(traits_type::to_char_type(c));
}

int DescriptorWriter::sync() {
  RequireMappedFilesIntact();
  for (const char* next = pbase(); next < pptr();) {
    const ssize_t count = write(descriptor_, next, pptr() - next);
    if (count >= 0) {
      next += count;
    } else if (errno == EPIPE) {
      on_broken_pipe_();
      throw Error("cannot write to {}: its reader has gone. Look for that program's error.", name_);
    } else if (errno != EINTR) {
      const bool full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
      throw Error("cannot write to {}: {}.{}", name_, std::strerror(errno),
                  full ? " Free some space, and run this again." : "");
    }
  }
  flushed_ = Tell();
  setp(pbase(), epptr());
  return 0;
}

}  // namespace ossicle
