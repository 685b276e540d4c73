#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "base/text.h"
#include "hub/repository.h"
#include "support/files.h"
#include "test-server.h"

namespace ossicle {

/// A hub with the model owner/name, whose weights it redirects to a second host, and an empty
/// cache.
class HubTest : public testing::Test {
 protected:
  using Request = TestServer::Request;
  using Reply = TestServer::Reply;
  using Fault = std::function<void(const Request&, Reply&)>;

  static constexpr const char* kConfig = "{}\n";
  static constexpr const char* kWeightsFile = "model.safetensors";
  // From "echo '{}' | git hash-object --stdin" and "seq 2000 | sha256sum".
  static constexpr const char* kConfigSum = "0967ef424bce6791893e9a57bb952f80fd536e93";
  static constexpr const char* kWeightsSum =
      "6251e5743b6fd6a7d606130bdf7c15077ce85ebd3a0fdee284d15a46df199e38";
  static constexpr const char* kCommit = "1111111111111111111111111111111111111111";
  static constexpr const char* kNextCommit = "2222222222222222222222222222222222222222";

  HubTest() {
    for (int i = 1; i <= 2000; ++i) weights_ += std::to_string(i) + "\n";
    setenv("no_proxy", "*", 1);
    settings_.endpoint = hub_.url();
    settings_.cache = folder_.Path("cache");
    settings_.retry_seconds = 0.001;
    settings_.lookup_seconds = settings_.stall_seconds = 60;
  }

  HubRepository Open(const std::string& revision = "") const {
    return HubRepository("hf:owner/name" + revision, settings_);
  }

  static std::string Contents(const std::optional<std::string>& path) {
    if (!path) return "(absent)";
    std::ostringstream text;
    text << std::ifstream(*path).rdbuf();
    return text.str();
  }

  /// In a run of its own.
  std::string Fetch(const std::string& file) const { return Contents(Open().Fetch(file)); }

  std::string ErrorOfFetching(const std::string& file) const {
    return ErrorOf([&] { Fetch(file); });
  }

  std::string InCache(const std::string& name) const {
    return fmt::format("{}/models--owner--name/{}", settings_.cache, name);
  }

  /// Every file and link below a folder of the model's, sorted.
  std::vector<std::string> ListCache(const std::string& name) const {
    std::vector<std::string> files;
    std::error_code ignored;
    for (const auto& entry :
         std::filesystem::recursive_directory_iterator(InCache(name), ignored)) {
      if (!entry.is_directory()) files.push_back(entry.path().lexically_relative(InCache(name)));
    }
    std::ranges::sort(files);
    return files;
  }

  /// The Range of each download of the weights since the last call.
  std::vector<std::string> TakeRanges() {
    std::vector<std::string> ranges;
    for (const Request& request : storage_.TakeRequests()) {
      if (request.method == "GET") ranges.push_back(request.Header("range"));
    }
    return ranges;
  }

  Reply AnswerAsHub(const Request& request) const {
    Reply reply;
    const auto refuse = [&](int status, const char* code) {
      reply.status = status;
      reply.headers["X-Error-Code"] = code;
      return reply;
    };
    constexpr std::string_view kPrefix = "/owner/name/resolve/";
    if (!request.path.starts_with(kPrefix)) return refuse(401, "RepoNotFound");
    const std::string rest = request.path.substr(kPrefix.size());
    const std::string revision = rest.substr(0, rest.find('/'));
    const std::string file = rest.substr(revision.size() + 1);
    const bool is_branch = revision == "main" || revision == "refs%2Fpr%2F1";
    if (!is_branch && revision != kCommit && revision != kNextCommit) {
      return refuse(404, "RevisionNotFound");
    }
    reply.headers["X-Repo-Commit"] = is_branch ? head_ : revision;
    if (file == "config.json" || file == "sub/my%20config.json") {
      reply.headers["ETag"] = fmt::format("W/\"{}\"", kConfigSum);
      reply.body = kConfig;
    } else if (file == kWeightsFile) {
      reply.status = 302;
      reply.headers["Location"] = storage_.url() + "/blob?signature=secret";
      reply.headers["X-Linked-Etag"] = fmt::format("\"{}\"", kWeightsSum);
      reply.headers["X-Linked-Size"] = std::to_string(weights_.size());
    } else {
      return refuse(404, "EntryNotFound");
    }
    return reply;
  }

  Reply AnswerAsStorage(const Request& request) const {
    Reply reply;
    reply.body = weights_;
    if (const std::string range = request.Header("range"); !range.empty()) {
      const size_t first = std::stoul(range.substr(range.find('=') + 1));
      reply.status = 206;
      reply.body.erase(0, first);
      reply.headers["Content-Range"] =
          fmt::format("bytes {}-{}/{}", first, weights_.size() - 1, weights_.size());
    }
    return reply;
  }

  static Reply With(const Fault& fault, const Request& request, Reply reply) {
    if (fault) fault(request, reply);
    return reply;
  }

  std::string weights_;
  std::string head_ = kCommit;
  Fault hub_fault_;  ///< changes each reply before it is sent
  Fault storage_fault_;
  TemporaryFolder folder_;
  HubSettings settings_;
  TestServer storage_{[this](const Request& request) {
    return With(storage_fault_, request, AnswerAsStorage(request));
  }};
  TestServer hub_{
      [this](const Request& request) { return With(hub_fault_, request, AnswerAsHub(request)); }};
};

}  // namespace ossicle
