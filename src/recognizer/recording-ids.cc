#include "recognizer/recording-ids.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "base/text.h"

namespace ossicle {
namespace {

namespace fs = std::filesystem;

std::string WithoutSpaces(std::string name) {
  std::ranges::replace_if(name, IsSpace, '_');
  return name;
}

/// The file's name after those of its last `folders` folders.
std::string QualifiedName(const fs::path& file, int folders, bool with_extension) {
  std::string name = with_extension ? file.filename() : file.stem();
  for (fs::path folder = file.parent_path(); folders > 0 && folder.has_filename();
       folder = folder.parent_path(), --folders) {
    name.insert(0, folder.filename().string() + "_");
  }
  return name;
}

/// The shortest names of one kind that tell these files apart, if any do.
std::vector<std::string> ShortestUniqueNames(const std::vector<fs::path>& files) {
  constexpr int kMaxFolders = 8;
  std::vector<std::string> names;
  for (int folders = 0; folders <= kMaxFolders; ++folders) {
    for (const bool with_extension : {false, true}) {
      std::set<std::string> distinct;
      names.clear();
      for (const fs::path& file : files) {
        distinct.insert(
            WithoutSpaces(names.emplace_back(QualifiedName(file, folders, with_extension))));
      }
      if (distinct.size() == files.size()) return names;
    }
  }
  std::ranges::transform(files, names.begin(), [](const fs::path& file) { return file.stem(); });
  return names;
}

}  // namespace

std::vector<std::string> RecordingIds(const std::vector<std::string>& recordings) {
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
    const std::vector<std::string> wanted = ShortestUniqueNames(files);
    for (size_t i = 0; i < group.size(); ++i) {
      std::string& name = names[group[i]] = wanted[i];
      for (int copy = 2; group.size() > 1 && !taken.insert(WithoutSpaces(name)).second; ++copy) {
        name = fmt::format("{}-{}", wanted[i], copy);
      }
    }
  }
  return names;
}

}  // namespace ossicle
