#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace ossicle {

/// An HTTP server on a port of the loopback interface, which answers one request at a time.
class TestServer {
 public:
  struct Request {
    std::string Header(const std::string& name) const;

    std::string method;
    std::string path;
    std::map<std::string, std::string> headers;  ///< names are in lower case
  };

  struct Reply {
    int status = 200;
    std::map<std::string, std::string> headers;  ///< Content-Length is added
    std::string body;
    size_t sent = std::string::npos;  ///< the connection ends after so much of the body
    bool stalls = false;              ///< and before it does, it is silent until the client leaves
    bool mute = false;                ///< not even the headers are sent
  };

  explicit TestServer(std::function<Reply(const Request&)> answer);
  ~TestServer();
  TestServer(const TestServer&) = delete;
  TestServer& operator=(const TestServer&) = delete;

  /// "http://127.0.0.1:PORT".
  const std::string& url() const { return url_; }

  /// Those since the last call.
  std::vector<Request> TakeRequests();

  /// Keeps the port, and refuses connections to it.
  void Stop();

 private:
  void Serve(int connection);

  std::function<Reply(const Request&)> answer_;
  int socket_;
  std::string url_;
  std::mutex mutex_;
  std::vector<Request> requests_;
  std::thread thread_;
};

}  // namespace ossicle
