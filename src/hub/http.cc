#include "hub/http.h"

#include <curl/curl.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <utility>

#include "base/text.h"
#include "hub/shared-library.h"

namespace ossicle {
namespace {

using CurlLong = long;  // NOLINT(google-runtime-int): the type of libcurl's numeric options

constexpr double kLongestConnectSeconds = 30;

struct CurlLibrary {
  SharedLibrary library{"libcurl.so.4", OSSICLE_CURL_FOLDER};
  OSSICLE_LIBRARY_FUNCTION(curl_global_init);
  OSSICLE_LIBRARY_FUNCTION(curl_easy_init);
  OSSICLE_LIBRARY_FUNCTION(curl_easy_cleanup);
  OSSICLE_LIBRARY_FUNCTION(curl_easy_reset);
  OSSICLE_LIBRARY_FUNCTION(curl_easy_setopt);
  OSSICLE_LIBRARY_FUNCTION(curl_easy_perform);
  OSSICLE_LIBRARY_FUNCTION(curl_easy_getinfo);
  OSSICLE_LIBRARY_FUNCTION(curl_easy_strerror);
  OSSICLE_LIBRARY_FUNCTION(curl_slist_append);
  OSSICLE_LIBRARY_FUNCTION(curl_slist_free_all);
  OSSICLE_LIBRARY_FUNCTION(curl_url);
  OSSICLE_LIBRARY_FUNCTION(curl_url_cleanup);
  OSSICLE_LIBRARY_FUNCTION(curl_url_set);
  OSSICLE_LIBRARY_FUNCTION(curl_url_get);
  OSSICLE_LIBRARY_FUNCTION(curl_free);
  CURLcode started = (curl_global_init)(CURL_GLOBAL_DEFAULT);
};

const CurlLibrary& Curl() {
  static const CurlLibrary kLibrary;
  return kLibrary;
}

std::string Lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

/// What libcurl's callbacks work on. No exception may pass through its C frames.
struct Transfer {
  const HttpRequest& request;
  HttpResponse response;
  std::exception_ptr failure;
};

size_t OnHeader(char* data, size_t /*one*/, size_t size, void* context) {
  HttpResponse& response = static_cast<Transfer*>(context)->response;
  const std::string_view line(data, size);
  if (line.starts_with("HTTP/")) {
    // A proxy's answer, or an interim one, may have come first.
    const std::vector<std::string_view> fields = SplitSymbols(line);
    response = {};
    if (fields.size() > 1) response.status = TryParse<int>(fields[1]).value_or(0);
  } else if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
    response.headers[Lower(line.substr(0, colon))] = Trim(line.substr(colon + 1));
  }
  return size;
}

size_t OnBody(char* data, size_t /*one*/, size_t size, void* context) {
  Transfer& transfer = *static_cast<Transfer*>(context);
  try {
    if (transfer.response.status / 100 == 2) {
      transfer.request.on_body(transfer.response, {data, size});
    }
    return size;
  } catch (...) {
    transfer.failure = std::current_exception();
    return 0;
  }
}

NetworkError::Kind KindOf(CURLcode code, bool sent_request) {
  switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
      return NetworkError::Kind::kCertificate;
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_CONNECT:
      return NetworkError::Kind::kNoConnection;
    case CURLE_OPERATION_TIMEDOUT:
      return sent_request ? NetworkError::Kind::kInterrupted : NetworkError::Kind::kNoConnection;
    default:
      return NetworkError::Kind::kInterrupted;
  }
}

}  // namespace

std::string HttpResponse::Header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

HttpClient::HttpClient(std::string ca_file, std::string ca_folder)
    : ca_file_(std::move(ca_file)),
      ca_folder_(std::move(ca_folder)),
      handle_(Curl().curl_easy_init(), Curl().curl_easy_cleanup) {
  if (Curl().started != CURLE_OK || !handle_) throw Error("libcurl cannot start. Reinstall it.");
}

HttpResponse HttpClient::Send(const HttpRequest& request) {
  const CurlLibrary& curl = Curl();
  curl.curl_easy_reset(handle_.get());
  // The parentheses keep curl.h's macros of the same names from expanding.
  const auto set = [&](CURLoption option, auto value) {
    (curl.curl_easy_setopt)(handle_.get(), option, value);
  };
  const auto get = [&](CURLINFO info, auto* value) {
    (curl.curl_easy_getinfo)(handle_.get(), info, value);
  };
  const auto whole = [](double number) { return static_cast<CurlLong>(std::ceil(number)); };

  curl_slist* list = nullptr;
  for (const std::string& header : request.headers) {
    list = curl.curl_slist_append(list, header.c_str());
  }
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(list, curl.curl_slist_free_all);
  Transfer transfer{.request = request, .response = {}, .failure = nullptr};
  set(CURLOPT_URL, request.url.c_str());
  set(CURLOPT_HTTPHEADER, headers.get());
  set(CURLOPT_USERAGENT, "ossicle/" OSSICLE_VERSION);
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_HEADERFUNCTION, &OnHeader);
  set(CURLOPT_HEADERDATA, &transfer);
  set(CURLOPT_WRITEFUNCTION, &OnBody);
  set(CURLOPT_WRITEDATA, &transfer);
  set(CURLOPT_CONNECTTIMEOUT_MS,
      whole(1000 * std::min(request.timeout_seconds, kLongestConnectSeconds)));
  if (request.on_body) {
    set(CURLOPT_BUFFERSIZE, CurlLong{CURL_MAX_READ_SIZE});
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, whole(request.timeout_seconds));
  } else {
    set(CURLOPT_NOBODY, 1L);
    set(CURLOPT_TIMEOUT_MS, whole(1000 * request.timeout_seconds));
  }
  if (!ca_file_.empty()) set(CURLOPT_CAINFO, ca_file_.c_str());
  if (!ca_folder_.empty()) set(CURLOPT_CAPATH, ca_folder_.c_str());

  const CURLcode code = curl.curl_easy_perform(handle_.get());
  if (transfer.failure) std::rethrow_exception(transfer.failure);
  if (code != CURLE_OK) {
    CurlLong bytes_sent = 0;
    get(CURLINFO_REQUEST_SIZE, &bytes_sent);
    throw NetworkError(KindOf(code, bytes_sent > 0),
                       fmt::format("{}: {}", Origin(request.url), curl.curl_easy_strerror(code)));
  }
  const char* redirect = nullptr;
  get(CURLINFO_REDIRECT_URL, &redirect);
  if (redirect != nullptr) transfer.response.redirect = redirect;
  return std::move(transfer.response);
}

std::string Origin(const std::string& url) {
  // By libcurl's parser, since another might see another host than the one that it connects to.
  const CurlLibrary& curl = Curl();
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(curl.curl_url(), curl.curl_url_cleanup);
  if (curl.curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK) return "";
  const auto part = [&](CURLUPart which) {
    char* text = nullptr;
    curl.curl_url_get(parsed.get(), which, &text, CURLU_NO_DEFAULT_PORT);
    std::string lower = Lower(text == nullptr ? "" : text);
    curl.curl_free(text);
    return lower;
  };
  const std::string scheme = part(CURLUPART_SCHEME);
  if (scheme != "http" && scheme != "https") return "";
  const std::string port = part(CURLUPART_PORT);
  return fmt::format("{}://{}{}{}", scheme, part(CURLUPART_HOST), port.empty() ? "" : ":", port);
}

std::string PercentEncode(std::string_view text, std::string_view kept) {
  constexpr std::string_view kUnreserved =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~";
  std::string encoded;
  for (const char c : text) {
    if (kUnreserved.find(c) != std::string_view::npos || kept.find(c) != std::string_view::npos) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

}  // namespace ossicle
