#include "test-server.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace ossicle {

std::string TestServer::Request::Header(const std::string& name) const {
  return headers.contains(name) ? headers.at(name) : "";
}

TestServer::TestServer(std::function<Reply(const Request&)> answer)
    : answer_(std::move(answer)), socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (bind(socket_, generic, size) != 0 || listen(socket_, 32) != 0 ||
      getsockname(socket_, generic, &size) != 0) {
    throw Error("cannot listen on the loopback interface.");
  }
  url_ = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
  thread_ = std::thread([this] {
    for (int connection = 0; (connection = accept(socket_, nullptr, nullptr)) >= 0;) {
      Serve(connection);
      close(connection);
    }
  });
}

TestServer::~TestServer() {
  Stop();
  close(socket_);
}

void TestServer::Stop() {
  shutdown(socket_, SHUT_RDWR);
  if (thread_.joinable()) thread_.join();
}

std::vector<TestServer::Request> TestServer::TakeRequests() {
  const std::lock_guard lock(mutex_);
  return std::exchange(requests_, {});
}

void TestServer::Serve(int connection) {
  std::string head;
  char c = 0;
  while (!head.ends_with("\r\n\r\n")) {
    if (read(connection, &c, 1) != 1) return;
    head += c;
  }
  const std::vector<std::string_view> lines = Split(head, '\n');
  const std::vector<std::string_view> start = SplitSymbols(lines[0]);
  Request request{.method = std::string(start[0]), .path = std::string(start[1]), .headers = {}};
  for (size_t i = 1; i < lines.size(); ++i) {
    const size_t colon = lines[i].find(':');
    if (colon == std::string_view::npos) continue;
    std::string name(lines[i].substr(0, colon));
    std::ranges::transform(name, name.begin(), [](char letter) { return std::tolower(letter); });
    request.headers[name] = Trim(lines[i].substr(colon + 1));
  }

  Reply reply;
  {
    const std::lock_guard lock(mutex_);
    requests_.push_back(request);
    reply = answer_(request);
  }
  reply.headers.try_emplace("Content-Length", std::to_string(reply.body.size()));
  std::string text = fmt::format("HTTP/1.1 {} Status\r\nConnection: close\r\n", reply.status);
  for (const auto& [name, value] : reply.headers) {
    if (!value.empty()) text += fmt::format("{}: {}\r\n", name, value);
  }
  text += "\r\n";
  if (request.method != "HEAD") text += reply.body.substr(0, reply.sent);
  if (!reply.mute) send(connection, text.data(), text.size(), MSG_NOSIGNAL);
  while (reply.stalls && read(connection, &c, 1) == 1) {
  }
}

}  // namespace ossicle
