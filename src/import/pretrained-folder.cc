#include "import/pretrained-folder.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>

#include "base/text.h"
#include "hub/repository.h"
#include "io/input.h"

namespace ossicle {
namespace {

namespace fs = std::filesystem;

/// The place of the colon before the language, or npos. A name that exists has no language.
size_t FindLanguage(const std::string& name) {
  std::error_code ignored;
  const size_t colon = name.rfind(':');
  if (IsHubName(name)) return colon > name.find(':') ? colon : std::string::npos;
  const bool follows_folder = colon != std::string::npos && !fs::exists(name, ignored) &&
                              fs::is_regular_file(name.substr(0, colon) + "/config.json", ignored);
  return follows_folder ? colon : std::string::npos;
}

/// Such a name stays in its folder, and Input takes it for neither a command nor an offset.
bool IsPlainName(std::string_view file) {
  const auto is_plain = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' ||
           c == '_' || c == '.';
  };
  return !file.empty() && !file.starts_with('.') && std::ranges::all_of(file, is_plain);
}

/// Tells one version of a file from another without reading it. Device and inode numbers are left
/// out, since they can differ among the nodes that share a folder.
std::string Identify(const std::string& path, bool on_hub) {
  struct stat status {};
  stat(path.c_str(), &status);
  std::error_code ignored;
  const fs::path real = fs::canonical(path, ignored);
  if (on_hub) {
    // It is named for its checksum or its commit. The rest survives a copy into a container image.
    return fmt::format("{}/{} {} {}", real.parent_path().filename().string(),
                       real.filename().string(), status.st_size, status.st_mtim.tv_sec);
  }
  // Only the change time shows a copy that kept the modification time.
  return fmt::format("{} {} {}.{} {}.{}", real.string(), status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

}  // namespace

bool PretrainedFolder::Recognize(const std::string& name) {
  std::error_code ignored;
  if (name == "-" || name.ends_with('|') || fs::is_regular_file(name, ignored)) return false;
  return IsHubName(name) || fs::is_directory(name.substr(0, FindLanguage(name)), ignored);
}

PretrainedFolder::PretrainedFolder(const std::string& name)
    : place_(name.substr(0, FindLanguage(name))) {
  if (place_ != name) {
    language_ = name.substr(place_.size() + 1);
    if (!IsPlainName(language_)) {
      throw Error("\"{}\" is not a language. Put a code after the colon, as in {}:fra.",
                  Excerpt(language_), place_);
    }
  }
  if (!IsHubName(place_)) return;
  hub_ = std::make_unique<HubRepository>(place_);
  place_ = HubName::Parse(place_).ToString();  // With "@main" or without, it is one model.
}

PretrainedFolder::~PretrainedFolder() = default;

std::string PretrainedFolder::Doubt() const { return hub_ ? hub_->doubt() : ""; }

std::optional<std::string> PretrainedFolder::Find(const std::string& file) {
  if (!IsPlainName(file)) {
    throw Error(
        "it refers to \"{}\", but may name only files in its own folder, in letters, digits and "
        "\"-_.\". Do not trust this model.",
        Excerpt(file));
  }
  if (hub_) return hub_->Fetch(file);
  std::string path = fs::path(place_) / file;
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0 && errno == ENOENT) return std::nullopt;
  if (stat(path.c_str(), &status) != 0) {
    throw Error("cannot open {}: {}.", path, std::strerror(errno));
  }
  if (!S_ISREG(status.st_mode)) throw Error("{} is not an ordinary file.", path);
  return path;
}

std::optional<JsonObject> PretrainedFolder::ReadJson(const std::string& file) {
  const std::optional<std::string> path = Find(file);
  if (!path) return std::nullopt;
  const std::string text = ReadAll(*path);
  fingerprint_ += fmt::format("{} {}\n{}", file, text.size(), text);
  return JsonObject::Parse(text, file);
}

std::optional<SharedBytes> PretrainedFolder::Map(const std::string& file) {
  const std::optional<std::string> path = Find(file);
  if (!path) return std::nullopt;
  fingerprint_ += fmt::format("{} {}\n", file, Identify(*path, on_hub()));
  Input input(*path, Input::Content::kMedia);
  if (!input.Seekable()) throw Error("{} is compressed. Unpack it.", file);
  return input.Contents();
}

}  // namespace ossicle
