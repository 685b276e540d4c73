#include "io/output.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

#include "base/file-guard.h"
#include "base/text.h"
#include "io/descriptor-buffer.h"
#include "io/gzip-buffer.h"
#include "io/specifier.h"
#include "io/subprocess.h"
#include "io/temporary-file.h"

namespace ossicle {
namespace {

namespace fs = std::filesystem;

/// Where a link leads, even if nothing is there yet: recipes spread archives over disks that way.
fs::path FollowLinks(fs::path path) {
  constexpr int kMostLinks = 40;
  std::error_code ignored;
  for (int i = 0; i < kMostLinks && fs::is_symlink(path, ignored); ++i) {
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

}  // namespace

Output::Output(const std::string& name) {
  std::string target(Trim(name));
  int descriptor = STDOUT_FILENO;
  if (target.empty() || target == "-" || target == "/dev/stdout") {
    target = "standard output";
  } else if (target.starts_with('|')) {
    command_ = std::make_unique<Subprocess>(std::string(Trim(target.substr(1))),
                                            Subprocess::Role::kConsumer);
    descriptor = command_->descriptor();
  } else {
    descriptor = OpenPath(target);
  }
  writer_ = std::make_unique<DescriptorWriter>(descriptor, target, [this] {
    if (command_) command_->Finish();
  });
  if (file_ && target.ends_with(".gz")) gzip_ = std::make_unique<GzipWriter>(*writer_);
  stream_.rdbuf(gzip_ ? static_cast<std::streambuf*>(gzip_.get()) : writer_.get());
  stream_.exceptions(std::ios::badbit);  // Lets the buffers' errors through.
}

Output::~Output() {
  if (owned_descriptor_ >= 0) close(owned_descriptor_);
}

int Output::OpenPath(const std::string& path) {
  if (IsTableSpecifier(path))
    throw Error("{} is a table, but a plain file name is expected.", path);
  if (path.ends_with('|')) throw Error("\"{}\" is an input. To write, put the | first.", path);

  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  const bool names_descriptor = path == "/dev/stderr" || path.starts_with("/dev/fd/");
  if (!names_descriptor && (!fs::exists(status) || fs::is_regular_file(status))) {
    claim_ = std::make_unique<OutputClaim>(FollowLinks(path));
    file_ = std::make_unique<TemporaryFile>(claim_->path());
    return file_->descriptor();
  }
  owned_descriptor_ = open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  if (owned_descriptor_ < 0) throw Error("cannot write to {}: {}.", path, std::strerror(errno));
  return owned_descriptor_;
}

int64_t Output::Tell() const { return writer_->Tell(); }

void Output::CopyAccess(const std::string& source) {
  if (file_) file_->CopyAccess(source);
}

void Output::Commit(Durability durability) {
  if (gzip_) gzip_->Finish();
  writer_->pubsync();
  if (command_) command_->Finish();
  if (file_) {
    if (durability == Durability::kSurvivesPowerCut) file_->Sync();
    // A reader that passes over what it cannot open will have let the first refusal go by.
    RequireNotInput(claim_->path());
    file_->Rename();
    claim_.reset();
  }
}

void WriteAll(const std::string& name, std::string_view bytes) {
  Output output(name);
  output.stream() << bytes;
  output.Commit();
}

}  // namespace ossicle
