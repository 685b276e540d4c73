#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace ossicle {

/// A request that got no whole answer.
class NetworkError : public Error {
 public:
  enum class Kind {
    kNoConnection,  ///< nothing answers at that address
    kInterrupted,   ///< the connection broke or fell silent
    kCertificate,
  };

  NetworkError(Kind kind, const std::string& message) : Error("{}", message), kind_(kind) {}

  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

struct HttpResponse {
  /// Empty if there is none. `name` is in lower case.
  std::string Header(const std::string& name) const;

  int status = 0;
  std::map<std::string, std::string> headers;
  std::string redirect;  ///< a whole URL, if the response is a redirection
};

struct HttpRequest {
  std::string url;
  std::vector<std::string> headers;  ///< each "Name: value"
  double timeout_seconds = 0;        ///< for all of a HEAD; for a silence in a GET
  /// Takes each piece of a successful response's body. Without it, the request is a HEAD.
  std::function<void(const HttpResponse&, std::string_view)> on_body;
};

/// Sends one request at a time through libcurl, and keeps its connections. It follows no redirect,
/// so that the caller decides which headers each host sees. Proxies are taken from the environment.
class HttpClient {
 public:
  /// The two name the certificates to trust, or are empty for the system's.
  HttpClient(std::string ca_file, std::string ca_folder);

  /// Throws a NetworkError, or what `on_body` throws.
  HttpResponse Send(const HttpRequest& request);

 private:
  std::string ca_file_;
  std::string ca_folder_;
  std::unique_ptr<void, void (*)(void*)> handle_;
};

/// "SCHEME://HOST[:PORT]", which holds no password or signature and so can be shown. Empty unless
/// `url` is an HTTP or HTTPS URL.
std::string Origin(const std::string& url);

/// Escapes all but unreserved characters and those in `kept`.
std::string PercentEncode(std::string_view text, std::string_view kept = "");

}  // namespace ossicle
