#include "model/search-defaults.h"

#include <algorithm>
#include <filesystem>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "io/input.h"

namespace ossicle {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kHeading = "# graph ";

struct Section {
  std::string fingerprint = {};  ///< empty, as is `place`, if it has no heading
  std::string place = {};
  std::string options = {};
};

std::vector<Section> ParseSections(std::string_view text) {
  std::vector<Section> sections;
  for (const std::string_view line : Split(text, '\n')) {
    if (line.starts_with(kHeading)) {
      const auto [fingerprint, place] = SplitFirstField(line.substr(kHeading.size()));
      sections.push_back({std::string(fingerprint), std::string(place)});
    } else if (const std::string_view option = Trim(line);
               !option.empty() && !option.starts_with('#')) {
      if (sections.empty()) sections.emplace_back();
      sections.back().options += fmt::format("{}\n", option);
    }
  }
  return sections;
}

/// The size of TLG.fst and the checksum of its language model. They go with the graph wherever it
/// is copied, and take no time to find, whatever its size.
std::string Fingerprint(const fs::path& graph_dir) {
  std::error_code failure;
  const uintmax_t size = fs::file_size(graph_dir / "TLG.fst", failure);
  if (failure) {
    throw Error("cannot read {}: {}. --graph names a folder that utils/mkgraph_ctc.sh made.",
                (graph_dir / "TLG.fst").string(), failure.message());
  }
  const fs::path lm_checksum = graph_dir / "lm_checksum";
  const std::string sum = fs::exists(lm_checksum, failure) ? ReadAll(lm_checksum) : "0";
  return fmt::format("{}-{}", size, SplitFirstField(sum).first);
}

}  // namespace

std::string SearchDefaultsFor(std::string_view defaults, const std::string& graph_dir) {
  const std::vector<Section> sections = ParseSections(defaults);
  if (sections.empty()) return "";
  const auto own = std::ranges::find(sections, Fingerprint(graph_dir), &Section::fingerprint);
  return own != sections.end() ? own->options : sections.front().options;
}

std::string WithSearchDefaults(std::string_view defaults, const std::string& graph_dir,
                               std::string_view options) {
  Section tuned{.fingerprint = Fingerprint(graph_dir), .place = fs::proximate(graph_dir)};
  for (const Section& section : ParseSections(options)) tuned.options += section.options;

  std::vector<Section> sections = ParseSections(defaults);
  const bool replaces_first = !sections.empty() && sections.front().place == tuned.place;
  auto own = std::ranges::find(sections, tuned.fingerprint, &Section::fingerprint);
  if (own == sections.end()) own = sections.emplace(own);
  *own = std::move(tuned);
  if (replaces_first) std::rotate(sections.begin(), own, own + 1);

  std::string text;
  for (const auto& [fingerprint, place, lines] : sections) {
    if (!fingerprint.empty()) text += fmt::format("{}{} {}\n", kHeading, fingerprint, place);
    text += lines;
  }
  return text;
}

}  // namespace ossicle
