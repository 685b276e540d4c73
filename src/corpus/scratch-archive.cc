#include "corpus/scratch-archive.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

#include "io/codec.h"

namespace ossicle {
namespace {

constexpr std::string_view kName = "ossicle-spool";

/// An archive in use is locked, from before its first byte.
void RemoveAbandoned(const std::string& folder) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (!entry.path().filename().string().starts_with(kName)) continue;
    const int descriptor =
        open(entry.path().c_str(), O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0) continue;
    if (lseek(descriptor, 0, SEEK_END) > 0 && flock(descriptor, LOCK_EX | LOCK_NB) == 0) {
      unlink(entry.path().c_str());
    }
    close(descriptor);
  }
}

}  // namespace

ScratchArchive::~ScratchArchive() {
  if (held_descriptor_ >= 0) close(held_descriptor_);
}

void ScratchArchive::Create() {
  std::error_code ignored;
  std::filesystem::create_directories(folder_, ignored);
  if (readers_ == Readers::kAllRanks) RemoveAbandoned(folder_);
  file_ = std::make_unique<TemporaryFile>(std::filesystem::absolute(folder_) / kName,
                                          TemporaryFile::Access::kPrivate);
  flock(file_->descriptor(), LOCK_EX | LOCK_NB);
  const std::string by_descriptor = fmt::format("/dev/fd/{}", file_->descriptor());
  output_ = std::make_unique<Output>(by_descriptor);
  path_ = readers_ == Readers::kAllRanks ? file_->path() : by_descriptor;
  if (readers_ == Readers::kThisProcess) std::filesystem::remove(file_->path());
}

template <typename Write>
auto ScratchArchive::WithStream(Write&& write) {
  return At(fmt::format("keeping features in {} (see --cache-dir)", folder_), [&] {
    if (!file_) Create();
    return write(output_->stream());
  });
}

std::string ScratchArchive::CreateNow() {
  return WithStream([&](std::ostream&) { return path_; });
}

void ScratchArchive::HoldOpen(const std::string& name) {
  held_descriptor_ = open(name.c_str(), O_RDONLY | O_CLOEXEC);
  if (held_descriptor_ < 0) {
    throw Error("cannot open {}: {}. The ranks of a host must see the same --cache-dir.", name,
                std::strerror(errno));
  }
  path_ = fmt::format("/dev/fd/{}", held_descriptor_);
}

Location ScratchArchive::Add(const Matrix& features) {
  return WithStream([&](std::ostream& stream) {
    Location location = {fmt::format("{}:{}", path_, output_->Tell()), ""};
    Codec<Matrix>::Write(stream, features, /*binary=*/true);
    return location;
  });
}

void ScratchArchive::AddEntry(std::string_view key, const DoubleMatrix& matrix) {
  WithStream([&](std::ostream& stream) {
    Codec<DoubleMatrix>::Write(stream << key << ' ', matrix, /*binary=*/true);
  });
}

void ScratchArchive::AddBytes(std::istream& archive) {
  std::string block(1 << 16, 0);
  for (std::streamsize size = 1; size > 0;) {
    size = archive.rdbuf()->sgetn(block.data(), std::ssize(block));
    WithStream([&](std::ostream& stream) { stream.write(block.data(), size); });
  }
}

void ScratchArchive::Finish() {
  if (!file_) return;
  output_->Commit();
  // A network file system shows other hosts only what has reached its server.
  if (readers_ == Readers::kAllRanks) file_->Sync();
}

}  // namespace ossicle
