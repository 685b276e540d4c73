#include "recognizer/output-folder.h"

#include <algorithm>
#include <boost/crc.hpp>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <iterator>
#include <map>
#include <set>

#include "base/text.h"
#include "io/output.h"

namespace ossicle {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kChecksumsName = ".transcribe-checksums";

std::string WithoutSpaces(std::string name) {
  std::ranges::replace_if(name, IsSpace, '_');
  return name;
}

/// The file's name after those of its last `folders` folders.
std::string Qualified(const fs::path& file, int folders, bool with_extension) {
  std::string name = with_extension ? file.filename() : file.stem();
  for (fs::path folder = file.parent_path(); folders > 0 && folder.has_filename();
       folder = folder.parent_path(), --folders) {
    name.insert(0, folder.filename().string() + "_");
  }
  return name;
}

/// The shortest names of one kind that tell these files apart, if any do.
std::vector<std::string> TellApart(const std::vector<fs::path>& files) {
  constexpr int kMostFolders = 8;
  std::vector<std::string> names;
  for (int folders = 0; folders <= kMostFolders; ++folders) {
    for (const bool with_extension : {false, true}) {
      std::set<std::string> distinct;
      names.clear();
      for (const fs::path& file : files) {
        distinct.insert(
            WithoutSpaces(names.emplace_back(Qualified(file, folders, with_extension))));
      }
      if (distinct.size() == files.size()) return names;
    }
  }
  std::ranges::transform(files, names.begin(), [](const fs::path& file) { return file.stem(); });
  return names;
}

}  // namespace

std::vector<std::string> DistinctNames(const std::vector<std::string>& recordings) {
  std::map<std::string, std::vector<size_t>> by_stem;
  for (size_t i = 0; i < recordings.size(); ++i) {
    by_stem[WithoutSpaces(fs::path(recordings[i]).stem())].push_back(i);
  }
  std::vector<std::string> names(recordings.size());
  std::set<std::string> taken;
  for (const auto& [stem, group] : by_stem) {
    if (group.size() == 1) taken.insert(stem);
  }
  for (const auto& [stem, group] : by_stem) {
    std::vector<fs::path> files;
    for (const size_t i : group) files.push_back(fs::absolute(recordings[i]).lexically_normal());
    const std::vector<std::string> wanted = TellApart(files);
    for (size_t i = 0; i < group.size(); ++i) {
      std::string& name = names[group[i]] = wanted[i];
      for (int copy = 2; group.size() > 1 && !taken.insert(WithoutSpaces(name)).second; ++copy) {
        name = fmt::format("{}-{}", wanted[i], copy);
      }
    }
  }
  return names;
}

OutputFolder::OutputFolder(const std::string& path) : path_(fs::absolute(path)) {
  std::error_code failure;
  fs::create_directories(path_, failure);
  if (failure) throw Error("cannot make the folder {}: {}.", path, failure.message());
  std::ifstream checksums(path_ / kChecksumsName);
  checksums_ = {std::istream_iterator<std::string>(checksums), {}};
}

void OutputFolder::RequireReplaceable(const std::string& name, const std::string& recording) const {
  std::error_code ignored;
  if (!fs::is_regular_file(path_ / name, ignored)) return;
  std::ifstream file(path_ / name, std::ios::binary);
  const std::string found{std::istreambuf_iterator<char>(file), {}};
  if (checksums_.contains(Checksum(name, recording, found))) return;
  throw Error(
      "{} is in the way: it is not what transcribe wrote there for {}, or it has been edited. Give "
      "another --output-dir, or move that file.",
      (path_ / name).string(), recording);
}

void OutputFolder::Write(const std::string& name, const std::string& recording,
                         std::string_view transcript) {
  RequireReplaceable(name, recording);
  const std::string checksum = Checksum(name, recording, transcript);
  // The checksum goes first, and is appended, so that a kill or a second process loses none.
  if (checksums_.insert(checksum).second &&
      !(std::ofstream(path_ / kChecksumsName, std::ios::app) << checksum + '\n'
                                                             << std::flush)) {
    throw Error("cannot write to {}: {}.", path_.string(), std::strerror(errno));
  }
  std::error_code ignored;
  const bool is_private =
      fs::is_regular_file(recording, ignored) &&
      (fs::status(recording, ignored).permissions() & fs::perms::others_read) == fs::perms::none;
  Output output(path_ / name);
  if (is_private && !fs::exists(path_ / name, ignored)) output.CopyAccess(recording);
  output.stream() << transcript;
  output.Commit();
}

std::string OutputFolder::Checksum(const std::string& name, const std::string& recording,
                                   std::string_view transcript) const {
  // By its path from here, so that the folder can move together with the recordings.
  std::error_code ignored;
  const std::string source = fs::proximate(recording, path_, ignored);
  const std::string record = fmt::format("{}\n{}\n{}", name, source, transcript);
  boost::crc_optimal<64, 0x42F0E1EBA9EA3693> crc;  // ECMA-182.
  crc.process_bytes(record.data(), record.size());
  return fmt::format("{:016x}", crc.checksum());
}

}  // namespace ossicle
