#include "io/staged-directory.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <utility>

#include "base/error.h"
#include "base/file-guard.h"
#include "io/temporary-file.h"

namespace ossicle {

namespace fs = std::filesystem;

StagedDirectory::StagedDirectory(std::string directory, std::vector<std::string> names)
    : directory_(std::move(directory)),
      names_(std::move(names)),
      stage_(fmt::format("{}/{}XXXXXX", directory_, kPartialMark)) {
  std::error_code failure;
  fs::create_directories(directory_, failure);
  if (failure) throw Error("cannot make the directory {}: {}.", directory_, failure.message());
  if (mkdtemp(stage_.data()) == nullptr) {
    throw Error("cannot write to {}: {}.", directory_, std::strerror(errno));
  }
}

std::string StagedDirectory::Path(const std::string& name) const {
  // A file keeps the permissions of the one that it replaces, which is this empty one.
  std::string path = stage_ + '/' + name;
  TemporaryFile placeholder(path);
  placeholder.CopyAccess(directory_ + '/' + name);
  placeholder.Rename();
  return path;
}

StagedDirectory::~StagedDirectory() {
  std::error_code ignored;
  fs::remove_all(stage_, ignored);
}

bool StagedDirectory::Changes(const std::string& name) const {
  using Bytes = std::istreambuf_iterator<char>;
  std::ifstream before(directory_ + '/' + name, std::ios::binary);
  std::ifstream after(stage_ + '/' + name, std::ios::binary);
  return before && !std::equal(Bytes(before), Bytes(), Bytes(after), Bytes());
}

void StagedDirectory::Commit() {
  for (const std::string& name : names_) {
    const std::string path = directory_ + '/' + name;
    if (!fs::is_symlink(path)) RequireNotInput(path);  // Of a link, only the link is replaced.
  }
  for (const std::string& name : names_) fs::remove(directory_ + '/' + name);
  for (const std::string& name : names_) {
    if (fs::exists(stage_ + '/' + name)) fs::rename(stage_ + '/' + name, directory_ + '/' + name);
  }
}

}  // namespace ossicle
