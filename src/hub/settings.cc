#include "hub/settings.h"

#include <pwd.h>
#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <initializer_list>

#include "base/error.h"
#include "base/text.h"
#include "io/input.h"

namespace ossicle {
namespace {

/// The first of these variables that is set and not empty.
std::string Variable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const char* value = std::getenv(name);
    if (value != nullptr && *value != '\0') return value;
  }
  return "";
}

bool IsOn(std::initializer_list<const char*> names) {
  const std::string value = Variable(names);
  return std::ranges::any_of(std::array{"1", "on", "yes", "true"},
                             [&](const char* yes) { return strcasecmp(value.c_str(), yes) == 0; });
}

double Seconds(const char* name, double otherwise) {
  const std::string value = Variable({name});
  const double seconds = value.empty() ? 0 : Parse<double>(Trim(value), name);
  // People write a huge number for "never", and libcurl refuses one.
  constexpr double kDay = 24 * 60 * 60;
  return seconds > 0 ? std::min(seconds, kDay) : otherwise;
}

std::string HomeFolder() {
  if (std::string home = Variable({"HOME"}); !home.empty()) return home;
  const passwd* user = getpwuid(getuid());
  if (user == nullptr) throw Error("HOME is not set. Set it, or name a folder in HF_HOME.");
  return user->pw_dir;
}

/// Python expands "~" and "$NAME" in these paths, which a Dockerfile or a job script leaves as is.
std::string Expand(std::string path) {
  if (path == "~" || path.starts_with("~/")) path.replace(0, 1, HomeFolder());
  for (size_t at = path.find('$'); at != std::string::npos; at = path.find('$', at)) {
    const bool braced = path[at + 1] == '{';
    const size_t begin = at + (braced ? 2 : 1);
    size_t end = begin;
    while (std::isalnum(static_cast<unsigned char>(path[end])) != 0 || path[end] == '_') ++end;
    const char* value = std::getenv(path.substr(begin, end - begin).c_str());
    if (value == nullptr || (braced && path[end] != '}')) {
      ++at;
      continue;
    }
    path.replace(at, end + (braced ? 1 : 0) - at, value);
    at += std::string_view(value).size();
  }
  return path;
}

std::string HubHome() {
  if (const std::string home = Variable({"HF_HOME"}); !home.empty()) return Expand(home);
  const std::string caches = Variable({"XDG_CACHE_HOME"});
  return (caches.empty() ? HomeFolder() + "/.cache" : Expand(caches)) + "/huggingface";
}

}  // namespace

HubSettings HubSettings::FromEnvironment() {
  HubSettings settings;
  if (const std::string endpoint = Variable({"HF_ENDPOINT"}); !endpoint.empty()) {
    settings.endpoint = endpoint.substr(0, endpoint.find_last_not_of('/') + 1);
  }
  settings.cache = Expand(Variable({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}));
  if (settings.cache.empty()) settings.cache = HubHome() + "/hub";
  if (!IsOn({"HF_HUB_DISABLE_IMPLICIT_TOKEN"})) {
    settings.token = Variable({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"});
    settings.token_file = Expand(Variable({"HF_TOKEN_PATH"}));
    if (settings.token_file.empty()) settings.token_file = HubHome() + "/token";
  }
  settings.ca_file = Variable({"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"});
  settings.ca_folder = Variable({"SSL_CERT_DIR"});
  settings.offline = IsOn({"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"});
  settings.refresh = IsOn({"OSSICLE_HUB_REFRESH"});
  settings.progress = !IsOn({"HF_HUB_DISABLE_PROGRESS_BARS"});
  settings.lookup_seconds = Seconds("HF_HUB_ETAG_TIMEOUT", settings.lookup_seconds);
  settings.stall_seconds = Seconds("HF_HUB_DOWNLOAD_TIMEOUT", settings.stall_seconds);
  return settings;
}

std::string HubSettings::ReadToken() const {
  std::string text = token;
  // In a folder that a group shares it may be another's, and public models need none.
  if (text.empty() && access(token_file.c_str(), R_OK) == 0) text = ReadAll(token_file);
  const std::string_view trimmed = Trim(text);
  // A line break would end the header that carries it.
  if (!std::ranges::all_of(trimmed, [](char c) { return c > ' ' && c < 0x7f; })) {
    throw Error("{} holds more than an access token. Put the token there alone, on one line.",
                token.empty() ? token_file : "HF_TOKEN");
  }
  return std::string(trimmed);
}

}  // namespace ossicle
