#include "model/search-defaults.h"

#include <algorithm>
#include <boost/crc.hpp>
#include <filesystem>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "io/input.h"

namespace ossicle {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kHeading = "# graph ";
constexpr std::string_view kLmWeights[] = {"--lm-weight", "--insertion-bonus", "--unk-penalty"};

struct Section {
  std::string fingerprint = {};  ///< empty, as is `location`, if it has no heading
  std::string location = {};
  std::string options = {};
};

std::vector<Section> ParseSections(std::string_view text) {
  std::vector<Section> sections;
  for (const std::string_view line : Split(text, '\n')) {
    if (line.starts_with(kHeading)) {
      const auto [fingerprint, location] = SplitFirstField(line.substr(kHeading.size()));
      sections.push_back({std::string(fingerprint), std::string(location)});
    } else if (const std::string_view option = Trim(line);
               !option.empty() && !option.starts_with('#')) {
      if (sections.empty()) sections.emplace_back();
      sections.back().options += fmt::format("{}\n", option);
    }
  }
  return sections;
}

std::string FormatSections(const std::vector<Section>& sections) {
  std::string text;
  for (const auto& [fingerprint, location, lines] : sections) {
    if (!fingerprint.empty()) text += fmt::format("{}{} {}\n", kHeading, fingerprint, location);
    text += lines;
  }
  return text;
}

/// The line that sets an option, or an empty one.
std::string_view FindOption(std::string_view options, std::string_view name) {
  const auto as_hyphen = [](char c) { return c == '_' ? '-' : c; };
  for (const std::string_view line : Split(options, '\n')) {
    if (std::ranges::equal(Trim(line.substr(0, line.find('='))), name, {}, as_hyphen)) return line;
  }
  return {};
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

/// Tells one path from another without giving it away, since models are shared.
std::string Location(const fs::path& graph_dir) {
  const fs::path path = fs::proximate(graph_dir);
  boost::crc_32_type crc;
  crc.process_bytes(path.c_str(), path.native().size());
  return fmt::format("{}@{:08x}", path.filename().string(), crc.checksum());
}

}  // namespace

std::string SearchDefaultsFor(std::string_view defaults, const std::string& graph_dir) {
  const std::vector<Section> sections = ParseSections(defaults);
  if (sections.empty()) return "";
  if (graph_dir.empty()) return sections.front().options;
  const auto own = std::ranges::find(sections, Fingerprint(graph_dir), &Section::fingerprint);
  return own != sections.end() ? own->options : sections.front().options;
}

std::string WithSearchDefaults(std::string_view defaults, const std::string& graph_dir,
                               std::string_view options) {
  Section tuned{.fingerprint = Fingerprint(graph_dir), .location = Location(graph_dir)};
  for (const Section& section : ParseSections(options)) tuned.options += section.options;

  std::vector<Section> sections = ParseSections(defaults);
  const bool has_untitled = !sections.empty() && sections.front().fingerprint.empty();
  const bool goes_first =
      has_untitled || (!sections.empty() && sections.front().location == tuned.location);
  if (has_untitled) sections.erase(sections.begin());
  auto own = std::ranges::find(sections, tuned.fingerprint, &Section::fingerprint);
  if (own == sections.end()) own = sections.emplace(own);
  *own = std::move(tuned);
  if (goes_first) std::rotate(sections.begin(), own, own + 1);

  return FormatSections(sections);
}

std::string KeepLmWeights(std::string_view old_defaults, std::string_view defaults) {
  std::vector<Section> sections = ParseSections(defaults);
  if (sections.empty()) return std::string(defaults);
  std::string& options = sections.front().options;
  const size_t given_size = options.size();
  const std::string old_options = SearchDefaultsFor(old_defaults, /*graph_dir=*/"");
  for (const std::string_view name : kLmWeights) {
    const std::string_view line = FindOption(old_options, name);
    if (!line.empty() && FindOption(options, name).empty()) options += fmt::format("{}\n", line);
  }
  // Formatting would drop the comments.
  return options.size() == given_size ? std::string(defaults) : FormatSections(sections);
}

std::string UntunedSearchDefaults(std::string_view defaults, bool keeps_language) {
  constexpr std::string_view kNoPriors = "--prior-scale=0";
  const std::string options = SearchDefaultsFor(defaults, /*graph_dir=*/"");
  std::string kept;
  if (FindOption(options, "--prior-scale") == kNoPriors) kept = fmt::format("{}\n", kNoPriors);
  for (const std::string_view name : kLmWeights) {
    const std::string_view line = FindOption(options, name);
    if (keeps_language && !line.empty()) kept += fmt::format("{}\n", line);
  }
  return kept;
}

}  // namespace ossicle
