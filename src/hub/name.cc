#include "hub/name.h"

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace ossicle {
namespace {

constexpr std::string_view kPrefix = "hf:";
constexpr std::string_view kDefaultRevision = "main";

bool IsWordCharacter(char c) {
  return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

/// The hub's own rule. "--" stands for the slash in the name of a model's folder.
bool IsOwnerOrName(std::string_view part) {
  return !part.empty() && part.size() <= 96 && IsWordCharacter(part.front()) &&
         IsWordCharacter(part.back()) && part.find("--") == std::string_view::npos &&
         part.find("..") == std::string_view::npos && std::ranges::all_of(part, [](char c) {
           return IsWordCharacter(c) || c == '-' || c == '.';
         });
}

}  // namespace

bool IsHubName(std::string_view name) { return name.starts_with(kPrefix); }

HubName HubName::Parse(std::string_view text) {
  const std::string_view rest = IsHubName(text) ? text.substr(kPrefix.size()) : "";
  const size_t at = rest.find('@');
  const std::string_view id = rest.substr(0, at);
  const std::vector<std::string_view> parts = Split(id, '/');
  if (parts.size() != 2 || !std::ranges::all_of(parts, IsOwnerOrName)) {
    throw Error(
        "\"{}\" is not the name of a model on the hub. Write hf:OWNER/NAME or "
        "hf:OWNER/NAME@REVISION, such as hf:nvidia/parakeet-ctc-0.6b.",
        Excerpt(text));
  }
  const std::string_view revision =
      at == std::string_view::npos ? kDefaultRevision : rest.substr(at + 1);
  if (!IsContainedPath(revision)) {
    throw Error("\"{}\" is not a revision of hf:{}. After the @, give a branch, a tag or a commit.",
                Excerpt(revision), id);
  }
  return {.id = std::string(id), .revision = std::string(revision)};
}

std::string HubName::ToString() const {
  return fmt::format("{}{}{}", kPrefix, id, revision == kDefaultRevision ? "" : "@" + revision);
}

bool IsHex(std::string_view text, size_t digits) {
  return text.size() == digits &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool IsContainedPath(std::string_view path) {
  return !path.empty() && std::ranges::none_of(path, [](unsigned char c) {
    return c < ' ' || c == 0x7f || c == '\\';
  }) && std::ranges::none_of(Split(path, '/'), [](std::string_view part) {
    return part.empty() || part == "." || part == "..";
  });
}

}  // namespace ossicle
