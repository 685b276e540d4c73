#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/error.h"
#include "hub/http.h"
#include "hub/name.h"
#include "hub/partial-file.h"
#include "hub/settings.h"

namespace ossicle {

/// The hub cannot be reached, or is out of order. What is in the cache may still serve.
class HubUnavailable : public Error {
 public:
  using Error::Error;
};

/// What the hub says of a file. A mirror may leave out any of the commit, checksum and size.
struct RemoteFile {
  enum class State {
    kPresent,
    kAbsent,
    kNoRevision,
    kNotFound,  ///< a mirror's 404, which does not say whether file, revision or model is missing
  };

  State state = State::kPresent;
  std::string name;
  std::string url;
  std::string commit;
  std::string checksum;   ///< 64 digits of SHA-256, or 40 of git's SHA-1
  std::string validator;  ///< in place of a checksum, an ETag that changes when the contents do
  std::optional<int64_t> size;
};

/// The hub's protocol, for one model: redirects, the token, retries and what each refusal means.
class HubClient {
 public:
  HubClient(HubName name, HubSettings settings);

  /// The hub's address, for messages.
  const std::string& origin() const { return origin_; }

  /// Without `retry`, the first fault throws HubUnavailable.
  RemoteFile Lookup(const std::string& revision, const std::string& file, bool retry = true);

  /// Fills `partial`, going on from its end, and checks it. Returns the contents' checksum.
  std::string Download(const RemoteFile& file, PartialFile& partial);

 private:
  HttpResponse Follow(HttpRequest request);
  void RequireSuccess(const HttpResponse& response, const std::string& file) const;
  void Retry(int attempts, const std::function<void()>& action,
             const std::function<int64_t()>& progress);
  void Transfer(const RemoteFile& file, PartialFile& partial);

  HubName name_;
  HubSettings settings_;
  std::string origin_;
  std::string token_;
  HttpClient http_;
  bool has_answered_ = false;
  std::string last_origin_;  ///< of the response that Follow returned
};

}  // namespace ossicle
