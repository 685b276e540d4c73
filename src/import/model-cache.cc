#include "import/model-cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>
#include <xxhash.h>

#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <vector>

#include "base/error.h"
#include "base/log.h"
#include "io/input.h"

namespace ossicle {
namespace {

namespace fs = std::filesystem;

// Each source has a folder of the cache, which holds these.
constexpr std::string_view kModelPrefix = "converted-";
constexpr const char* kLockName = "lock";
constexpr const char* kSourceLink = "source";

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

fs::path CacheRoot() {
  if (std::string root = Variable("OSSICLE_MODEL_CACHE"); !root.empty()) return root;
  if (const fs::path home = Variable("XDG_CACHE_HOME"); !home.empty()) {
    return home / "ossicle/models";
  }
  if (const fs::path home = Variable("HOME"); !home.empty()) return home / ".cache/ossicle/models";
  throw Error("HOME is not set.");
}

std::string Hash(std::string_view text) {
  return fmt::format("{:016x}", XXH3_64bits(text.data(), text.size()));
}

/// The last part of the source's name, for people, and a hash of all of it.
std::string FolderName(const std::string& source) {
  constexpr size_t kLongest = 64;
  std::string name = source.substr(source.rfind('/') + 1, kLongest);
  for (char& c : name) {
    if (std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '.') c = '-';
  }
  return name + "-" + Hash(source);
}

std::vector<fs::path> List(const fs::path& folder) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator i(folder, error), end; !error && i != end; i.increment(error)) {
    paths.push_back(i->path());
  }
  return paths;
}

/// Waits for whoever is converting. The system releases the lock of a process that dies.
class ConversionLock {
 public:
  ConversionLock(const fs::path& path, const std::string& source)
      : descriptor_(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
    if (descriptor_ < 0)
      throw Error("cannot write to {}: {}.", path.string(), std::strerror(errno));
    held_ = flock(descriptor_, LOCK_EX | LOCK_NB) == 0;
    if (held_ || errno != EWOULDBLOCK) return;
    Log("waiting for another process to convert {}.", source);
    do {
      held_ = flock(descriptor_, LOCK_EX) == 0;
    } while (!held_ && errno == EINTR);
  }
  ~ConversionLock() { close(descriptor_); }
  ConversionLock(const ConversionLock&) = delete;
  ConversionLock& operator=(const ConversionLock&) = delete;

  /// False on a file system without locks, where each process converts for itself.
  bool held() const { return held_; }

 private:
  int descriptor_;
  bool held_ = false;
};

/// Removes a folder's models, with what conversions that were killed have left.
void RemoveModels(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::path& path : List(folder)) {
    if (path.filename().string().starts_with(kModelPrefix)) fs::remove(path, ignored);
  }
}

/// Removes the models whose sources are gone. A recent one stays: its source may be on the disk of
/// another node, where it is still in use.
void RemoveOrphans(const fs::path& root) {
  const auto long_ago = fs::file_time_type::clock::now() - std::chrono::days(7);
  for (const fs::path& folder : List(root)) {
    std::error_code error;
    const fs::path link = folder / kSourceLink;
    const bool is_orphan = fs::is_symlink(link, error) && fs::exists(folder / kLockName, error) &&
                           fs::status(link, error).type() == fs::file_type::not_found;
    if (!is_orphan || fs::last_write_time(folder, error) > long_ago || error) continue;
    RemoveModels(folder);
    for (const fs::path& path : {link, folder / kLockName, folder}) fs::remove(path, error);
  }
}

ModelFile Open(const fs::path& path) { return ModelFile::Parse(Input(path).Contents()); }

std::optional<ModelFile> TryOpen(const fs::path& path) {
  try {
    return Open(path);
  } catch (const Error&) {
    return std::nullopt;
  }
}

ModelFile OpenOrConvert(const CacheRequest& request,
                        const std::function<void(TemporaryFile&)>& write) {
  const fs::path root = CacheRoot();
  const fs::path folder = root / FolderName(request.source);
  const fs::path path = folder / fmt::format("{}{}.nnet", kModelPrefix, Hash(request.fingerprint));
  if (std::optional<ModelFile> file = TryOpen(path)) return *std::move(file);

  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw Error("cannot make the folder {}: {}.", folder.string(), error.message());
  {
    const ConversionLock lock(folder / kLockName, request.source);
    if (fs::exists(path, error)) {
      if (std::optional<ModelFile> file = TryOpen(path)) return *std::move(file);
      Warn("{} is damaged or unreadable, so it is made again.", path.string());
    }
    Log("converting {}, once, into {}.", request.source, path.string());
    if (lock.held()) RemoveModels(folder);
    fs::remove(folder / kSourceLink, error);
    fs::create_symlink(fs::absolute(request.source_file, error), folder / kSourceLink, error);
    RemoveOrphans(root);

    // It is not synced, which would take longer than converting: its checksum shows a power cut.
    TemporaryFile file(path, TemporaryFile::Access::kPrivate);
    write(file);
    file.CopyAccess(request.source_file);
    file.Rename();
  }
  return At(path, [&] { return Open(path); });
}

}  // namespace

std::optional<ModelFile> OpenCachedModel(const CacheRequest& request,
                                         const std::function<void(TemporaryFile&)>& write) {
  try {
    return OpenOrConvert(request, write);
  } catch (const Error& error) {
    Warn(
        "{} So {} is converted in memory, at every start. Set OSSICLE_MODEL_CACHE to a folder with "
        "room for it.",
        error.what(), request.source);
    return std::nullopt;
  }
}

}  // namespace ossicle
