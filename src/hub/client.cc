#include "hub/client.h"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "base/log.h"
#include "base/progress.h"
#include "base/text.h"

namespace ossicle {
namespace {

constexpr int kAttempts = 6;
constexpr int kMostRedirects = 10;
constexpr double kLongestPauseSeconds = 60;

/// A status that says to try again later.
class ServerBusy : public Error {
 public:
  ServerBusy(const std::string& origin, const HttpResponse& response)
      : Error("{}: HTTP status {}", origin, response.status),
        pause_seconds_(TryParse<int>(response.Header("retry-after")).value_or(0)) {}

  double pause_seconds() const { return pause_seconds_; }

 private:
  double pause_seconds_;
};

std::optional<int64_t> ParseSize(std::string_view text) {
  const std::optional<int64_t> size = TryParse<int64_t>(text);
  return size && *size >= 0 ? size : std::nullopt;
}

/// The checksum that an ETag spells, or the empty string.
std::string ChecksumIn(std::string_view etag) {
  if (etag.starts_with("W/")) etag.remove_prefix(2);
  if (etag.size() >= 2 && etag.front() == '"' && etag.back() == '"') {
    etag = etag.substr(1, etag.size() - 2);
  }
  return std::string(IsHex(etag, 64) || IsHex(etag, 40) ? etag : "");
}

/// The offset in the file at which a response's body begins.
std::optional<int64_t> FirstByte(const HttpResponse& response) {
  if (response.status != 206) return 0;
  const std::string range = response.Header("content-range");
  constexpr std::string_view kUnit = "bytes ";
  if (!range.starts_with(kUnit)) return std::nullopt;
  return ParseSize(range.substr(kUnit.size(), range.find('-') - kUnit.size()));
}

/// The size of the whole file, of which a response may carry a part.
std::optional<int64_t> WholeSize(const HttpResponse& response) {
  if (response.status != 206) return ParseSize(response.Header("content-length"));
  const std::string range = response.Header("content-range");
  return ParseSize(range.substr(range.find('/') + 1));
}

}  // namespace

HubClient::HubClient(HubName name, HubSettings settings)
    : name_(std::move(name)),
      settings_(std::move(settings)),
      origin_(Origin(settings_.endpoint)),
      token_(settings_.ReadToken()),
      http_(settings_.ca_file, settings_.ca_folder) {
  if (origin_.empty()) {
    throw Error(
        "HF_ENDPOINT must be a URL that begins with https:// or http://. Correct or unset it.");
  }
}

HttpResponse HubClient::Follow(HttpRequest request) {
  // Sizes and ranges count the file's own bytes.
  request.headers.emplace_back("Accept-Encoding: identity");
  std::string commit;
  last_origin_ = origin_;
  for (int redirects = 0; redirects <= kMostRedirects; ++redirects) {
    HttpRequest hop = request;
    if (last_origin_ == origin_ && !token_.empty()) {
      hop.headers.push_back("Authorization: Bearer " + token_);
    }
    HttpResponse response = http_.Send(hop);
    has_answered_ = true;
    if (commit.empty()) commit = response.Header("x-repo-commit");
    // The hub describes a file in the redirect, so its storage need not be asked.
    const bool described = !request.on_body && !response.Header("x-linked-etag").empty();
    if (response.redirect.empty() || described) {
      response.headers["x-repo-commit"] = commit;
      return response;
    }
    const std::string next = Origin(response.redirect);
    if (next.empty() || (last_origin_.starts_with("https:") && !next.starts_with("https:"))) {
      throw Error("{} redirects to an address that is not HTTPS. Check HF_ENDPOINT and your proxy.",
                  last_origin_);
    }
    last_origin_ = next;
    request.url = response.redirect;
  }
  throw Error("{} redirects without end. Check HF_ENDPOINT and your proxy.", origin_);
}

void HubClient::RequireSuccess(const HttpResponse& response, const std::string& file) const {
  const int status = response.status;
  if (status == 200 || status == 206 || !response.redirect.empty()) return;
  if (status == 408 || status == 429 || status >= 500) throw ServerBusy(last_origin_, response);

  const std::string code = response.Header("x-error-code");
  const std::string token_cure =
      token_.empty() ? "set HF_TOKEN to your access token"
                     : fmt::format("check that the token in {} is valid and may read it",
                                   settings_.token.empty() ? settings_.token_file : "HF_TOKEN");
  if (code == "GatedRepo") {
    throw Error("the model is gated. Accept its terms at {}/{}, and {}.", origin_, name_.id,
                token_cure);
  }
  if (code == "RepoNotFound" || (last_origin_ == origin_ && (status == 401 || status == 403))) {
    // The hub does not tell a stranger whether a private model exists.
    throw Error(
        "{} has no such model, or does not let you read it (HTTP status {}). Check the name's "
        "spelling. If the model is private, {}.",
        origin_, status, token_cure);
  }
  throw Error(
      "{} answers with HTTP status {} for {}. Check HF_ENDPOINT and your proxy, or try later.",
      last_origin_, status, file);
}

void HubClient::Retry(int attempts, const std::function<void()>& action,
                      const std::function<int64_t()>& progress) {
  int64_t furthest = progress();
  for (int failures = 1;; ++failures) {
    std::string fault;
    std::string cure = "Try again later.";
    double pause = 0;
    try {
      action();
      return;
    } catch (const ServerBusy& busy) {
      fault = busy.what();
      pause = busy.pause_seconds();
    } catch (const NetworkError& error) {
      fault = error.what();
      if (error.kind() == NetworkError::Kind::kCertificate) {
        throw HubUnavailable(
            "{}. If your site has certificates of its own, name their file in SSL_CERT_FILE.",
            fault);
      }
      cure =
          "Check the network, and https_proxy if you need a proxy. On a machine with no network, "
          "set HF_HUB_CACHE to a cache that was filled elsewhere.";
      // A machine without a network should hear so at once.
      if (error.kind() == NetworkError::Kind::kNoConnection && !has_answered_) attempts = 1;
    }
    // A long download over a poor line may break any number of times, as long as it advances.
    if (progress() > furthest) {
      furthest = progress();
      failures = 1;
    }
    if (failures >= attempts) throw HubUnavailable("{}. {}", fault, cure);
    pause = std::max(pause, settings_.retry_seconds * (1 << (failures - 1)));
    pause = std::min(pause, kLongestPauseSeconds);
    Warn("{}. Trying again in {:g} s.", fault, pause);
    std::this_thread::sleep_for(std::chrono::duration<double>(pause));
  }
}

RemoteFile HubClient::Lookup(const std::string& revision, const std::string& file, bool retry) {
  RemoteFile remote;
  remote.name = file;
  remote.url = fmt::format("{}/{}/resolve/{}/{}", settings_.endpoint, name_.id,
                           PercentEncode(revision), PercentEncode(file, "/"));
  HttpResponse response;
  const auto ask = [&] {
    response = Follow({.url = remote.url,
                       .headers = {},
                       .timeout_seconds = settings_.lookup_seconds,
                       .on_body = nullptr});
    const std::string code = response.Header("x-error-code");
    if (code == "EntryNotFound") {
      remote.state = RemoteFile::State::kAbsent;
    } else if (code == "RevisionNotFound") {
      remote.state = RemoteFile::State::kNoRevision;
    } else if (response.status == 404 && code.empty()) {
      remote.state = RemoteFile::State::kNotFound;
    } else {
      RequireSuccess(response, file);
    }
  };
  Retry(retry ? kAttempts : 1, ask, [] { return 0; });

  remote.commit = response.Header("x-repo-commit");
  if (!remote.commit.empty() && !IsCommit(remote.commit)) {
    throw Error("{} gives \"{}\" as the commit of {}. Check HF_ENDPOINT and your proxy.", origin_,
                Excerpt(remote.commit), file);
  }
  if (remote.state != RemoteFile::State::kPresent) return remote;

  const std::string etag = response.Header("etag");
  if (const std::string linked = response.Header("x-linked-etag"); !linked.empty()) {
    remote.checksum = ChecksumIn(linked);
    if (remote.checksum.empty()) {
      throw Error("{} gives \"{}\" as the checksum of {}. Check HF_ENDPOINT and your proxy.",
                  origin_, Excerpt(linked), file);
    }
  } else if (last_origin_ == origin_) {
    // A storage host's ETag may look like a SHA-256 and be another hash.
    remote.checksum = ChecksumIn(etag);
  }
  if (remote.checksum.empty()) {
    // A network's login page answers every request with success.
    if (remote.commit.empty() && response.Header("content-type").starts_with("text/html")) {
      throw HubUnavailable(
          "{} answers with a web page in place of {}. Log in to the network, or check HF_ENDPOINT.",
          last_origin_, file);
    }
    if (etag.starts_with('"')) remote.validator = etag;
  }
  remote.size = ParseSize(response.Header("x-linked-size"));
  if (!remote.size && response.redirect.empty()) remote.size = WholeSize(response);
  return remote;
}

void HubClient::Transfer(const RemoteFile& file, PartialFile& partial) {
  // Without either, nothing would show that the two parts are of one file.
  if (file.checksum.empty() && file.validator.empty()) partial.Discard();
  if (file.size && partial.size() > *file.size) partial.Discard();
  if (file.size == partial.size()) return;

  HttpRequest request{.url = file.url,
                      .headers = {},
                      .timeout_seconds = settings_.stall_seconds,
                      .on_body = nullptr};
  if (partial.size() > 0) {
    request.headers.push_back(fmt::format("Range: bytes={}-", partial.size()));
    if (!file.validator.empty()) request.headers.push_back("If-Range: " + file.validator);
  }
  const auto start_again = [&](std::string_view reason) {
    partial.Discard();
    return NetworkError(NetworkError::Kind::kInterrupted,
                        fmt::format("{}: {} of {}", last_origin_, reason, file.name));
  };
  Progress progress;
  std::optional<int64_t> size = file.size;
  bool begun = false;
  request.on_body = [&](const HttpResponse& response, std::string_view bytes) {
    if (!std::exchange(begun, true)) {
      // A server may ignore the range, and send all.
      if (FirstByte(response) == 0) partial.Discard();
      if (FirstByte(response) != partial.size()) throw start_again("it sent the wrong part");
      if (!size) size = WholeSize(response);
    }
    if (size && std::ssize(bytes) > *size - partial.size()) {
      throw start_again("it sent more than the size");
    }
    partial.Append(bytes);
    if (settings_.progress && progress.Due()) {
      std::optional<double> fraction;
      if (size) fraction = static_cast<double>(partial.size()) / static_cast<double>(*size);
      progress.Show(fraction, fmt::format("{} of {}", FormatBytes(partial.size()), file.name));
    }
  };
  const HttpResponse response = Follow(request);
  if (response.status == 416) throw start_again("it refused to send the rest");
  RequireSuccess(response, file.name);
  if (size && partial.size() < *size) {
    throw NetworkError(NetworkError::Kind::kInterrupted,
                       fmt::format("{}: it sent only a part of {}", last_origin_, file.name));
  }
}

std::string HubClient::Download(const RemoteFile& file, PartialFile& partial) {
  if (file.size) partial.RequireRoom(*file.size);
  const Digest::Kind kind = IsHex(file.checksum, 40) ? Digest::Kind::kSha1 : Digest::Kind::kSha256;
  for (const bool last : {false, true}) {
    Retry(
        kAttempts, [&] { Transfer(file, partial); }, [&] { return partial.size(); });
    std::string checksum = partial.Checksum(kind);
    if (file.checksum.empty() || checksum == file.checksum) return checksum;
    partial.Discard();
    if (!last) Warn("{} does not match its checksum. Downloading it again.", file.name);
  }
  throw Error(
      "{} from {} does not match its checksum, twice over, and was deleted. A mirror or a proxy "
      "may hold a damaged copy: check HF_ENDPOINT and https_proxy.",
      file.name, origin_);
}

}  // namespace ossicle
