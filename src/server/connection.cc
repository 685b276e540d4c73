#include "server/connection.h"

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/beast/core/buffers_prefix.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/websocket/stream.hpp>
#include <limits>
#include <vector>

namespace ossicle {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;
namespace websocket = beast::websocket;
using namespace std::chrono_literals;

constexpr size_t kPieceBytes = 65536;

Clock::duration TimeAllowed(const ServerOptions& options, size_t bytes) {
  return FromSeconds(options.idle_seconds + static_cast<double>(bytes) / kMinBytesPerSecond);
}

/// When more must come of what has sent `bytes` since `start`. Neither a pause nor a trickle can go
/// on for ever.
Clock::time_point NextBytesDue(const ServerOptions& options, Clock::time_point start,
                               size_t bytes) {
  return std::min(Clock::now() + TimeAllowed(options, 0), start + TimeAllowed(options, bytes));
}

/// A Socket as Beast's SyncStream. Its failures pass through Beast as exceptions: an error code
/// would mark a WebSocket as failed, and one that has timed out is still owed its last result.
class BeastStream {
 public:
  using executor_type = asio::io_context::executor_type;

  BeastStream(Socket& socket, const ServerOptions& options) : socket_(socket), options_(options) {}

  Deadline read_deadline;

  void Write(std::string_view bytes) {
    Deadline deadline{Clock::now() + TimeAllowed(options_, bytes.size())};
    if (socket_.is_idle()) deadline.after_stop = 1s;
    socket_.Write(bytes, deadline);
  }

  /// Beast wants one for timers, which only its asynchronous half uses. It is never run.
  static executor_type get_executor() {
    static asio::io_context unused;
    return unused.get_executor();
  }

  template <typename Buffers>
  size_t read_some(const Buffers& buffers) {
    const asio::mutable_buffer first = beast::buffers_front(buffers);
    if (first.size() == 0) return 0;
    return socket_.Read({static_cast<char*>(first.data()), first.size()}, read_deadline);
  }

  template <typename Buffers>
  size_t write_some(const Buffers& buffers) {
    std::string bytes(asio::buffer_size(buffers), '\0');
    asio::buffer_copy(asio::buffer(bytes), buffers);
    Write(bytes);
    return bytes.size();
  }

  template <typename Buffers>
  size_t read_some(const Buffers& buffers, beast::error_code& failure) {
    failure = {};
    return read_some(buffers);
  }

  template <typename Buffers>
  size_t write_some(const Buffers& buffers, beast::error_code& failure) {
    failure = {};
    return write_some(buffers);
  }

 private:
  Socket& socket_;
  const ServerOptions& options_;
};

/// Beast finds it by its name. The socket's owner does the closing.
void teardown(beast::role_type, BeastStream&, beast::error_code& failure) { failure = {}; }

class BeastWebSocket final : public WebSocket {
 public:
  BeastWebSocket(Socket& socket, const ServerOptions& options,
                 const http::request<http::buffer_body>& handshake)
      : socket_(socket), options_(options), stream_(socket, options) {
    stream_.auto_fragment(false);
    stream_.read_message_max(0);  // Read has the limits, and says what they are.
    beast::error_code failure;
    stream_.accept(handshake, failure);
    if (failure) throw ConnectionLost();  // Beast has told the client what is wrong.
  }

  Message Read() override {
    const Clock::time_point start = Clock::now();
    std::string bytes;
    do {
      stream_.next_layer().read_deadline = {.time = NextBytesDue(options_, start, bytes.size()),
                                            .after_stop = FromSeconds(options_.drain_seconds),
                                            .is_firm = true};
      bytes.append(piece_.data(), ReadPiece());
      const size_t limit = stream_.got_text() ? kMaxSettingsBytes : kMaxAudioMessageBytes;
      if (bytes.size() > limit) {
        throw Refusal({413, "message_too_large"}, "a message may have at most {} bytes.", limit);
      }
    } while (!stream_.is_message_done());
    return {std::move(bytes), stream_.got_text()};
  }

  void SendText(std::string_view text) override {
    beast::error_code failure;
    stream_.write(asio::buffer(text.data(), text.size()), failure);
    if (failure) throw ConnectionLost();
  }

  void Close(CloseCode code, std::string_view reason) override {
    socket_.SetIdle(true);
    stream_.next_layer().read_deadline = {.time = Clock::now() + 2s, .is_firm = true};
    try {
      beast::error_code ignored;
      stream_.close({static_cast<websocket::close_code>(code), {reason.data(), reason.size()}},
                    ignored);
    } catch (const std::runtime_error&) {
      return;  // A Timeout or ConnectionLost: many clients leave as soon as they have their result.
    }
  }

 private:
  size_t ReadPiece() {
    try {
      beast::error_code failure;
      const size_t size = stream_.read_some(asio::buffer(piece_.data(), piece_.size()), failure);
      if (failure) throw ConnectionLost();  // Beast has answered a close, or a bad frame.
      return size;
    } catch (const Timeout&) {
      if (socket_.server_is_stopping()) throw Refusal({503, "stopping"}, "the server is stopping.");
      throw Refusal({408, "idle"}, "no message came within {} seconds.", options_.idle_seconds);
    }
  }

  Socket& socket_;
  const ServerOptions& options_;
  websocket::stream<BeastStream, /*deflateSupported=*/false> stream_;
  std::vector<char> piece_ = std::vector<char>(kPieceBytes);
};

class BeastConnection final : public Connection {
 public:
  BeastConnection(Socket& socket, const ServerOptions& options)
      : socket_(socket), options_(options), stream_(socket, options) {
    buffer_.reserve(kPieceBytes);
  }

  std::optional<Request> ReadRequest() override {
    const bool is_first = !parser_;
    if (!is_first && !keeps_alive_) return std::nullopt;
    socket_.SetIdle(true);
    parser_.emplace();
    parser_->header_limit(kMaxHeadBytes);
    parser_->body_limit(std::numeric_limits<uint64_t>::max());
    keeps_alive_ = false;

    const double head_seconds = std::min(kMaxHeadSeconds, options_.idle_seconds);
    if (!AwaitFirstByte(is_first ? head_seconds : options_.idle_seconds)) return std::nullopt;
    stream_.read_deadline = {Clock::now() + FromSeconds(head_seconds), 1s};
    while (!parser_->is_header_done()) Parse();
    return Head();
  }

  void ReadBody(const std::function<void(std::string_view)>& sink) override {
    socket_.SetIdle(false);
    http::request<http::buffer_body>& message = parser_->get();
    if (message.version() >= 11 && beast::iequals(message[http::field::expect], "100-continue")) {
      stream_.Write("HTTP/1.1 100 Continue\r\n\r\n");
    }
    const Clock::time_point start = Clock::now();
    std::vector<char> piece(kPieceBytes);
    for (size_t total = 0; !parser_->is_done();) {
      stream_.read_deadline = {.time = NextBytesDue(options_, start, total),
                               .after_stop = FromSeconds(options_.idle_seconds)};
      message.body().data = piece.data();
      message.body().size = piece.size();
      Parse();
      const size_t size = piece.size() - message.body().size;
      total += size;
      sink({piece.data(), size});
    }
  }

  void Respond(const Response& response) override {
    const std::string head =
        FormatHead(response, fmt::format("Content-Length: {}\r\n", response.body.size()));
    stream_.Write(parser_->get().method() == http::verb::head ? head : head + response.body);
  }

  void BeginStream(const Response& head) override {
    stream_.Write(FormatHead(head, has_chunks() ? "Transfer-Encoding: chunked\r\n" : ""));
  }

  void SendPiece(std::string_view bytes) override {
    if (bytes.empty()) return;  // An empty chunk is the end.
    stream_.Write(has_chunks() ? fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes)
                               : std::string(bytes));
  }

  void EndStream() override {
    if (has_chunks()) stream_.Write("0\r\n\r\n");
  }

  std::unique_ptr<WebSocket> Upgrade() override {
    socket_.SetIdle(false);
    return std::make_unique<BeastWebSocket>(socket_, options_, parser_->get());
  }

 private:
  /// HTTP/1.0, which nginx speaks by default, has none, and a stream ends with its connection.
  bool has_chunks() const { return parser_->get().version() >= 11; }

  bool AwaitFirstByte(double seconds) {
    if (buffer_.size() > 0) return true;
    stream_.read_deadline = {Clock::now() + FromSeconds(seconds), 250ms};
    try {
      buffer_.commit(stream_.read_some(buffer_.prepare(kPieceBytes)));
      return true;
    } catch (const Timeout&) {
      return false;
    } catch (const ConnectionLost&) {
      return false;  // That is how a client ends its last request.
    }
  }

  void Parse() {
    beast::error_code failure;
    try {
      http::read_some(stream_, buffer_, *parser_, failure);
    } catch (const Timeout&) {
      if (socket_.server_is_stopping()) {
        throw Refusal({503, "stopping"}, "the server is stopping, and cannot wait for the rest.");
      }
      throw Refusal({408, "too_slow"},
                    "the request came too slowly. It may pause for {} seconds, and must average {} "
                    "bytes a second.",
                    parser_->is_header_done() ? options_.idle_seconds
                                              : std::min(kMaxHeadSeconds, options_.idle_seconds),
                    kMinBytesPerSecond);
    }
    if (!failure || failure == http::error::need_buffer) return;
    if (failure == http::error::header_limit) {
      throw Refusal({431, "headers_too_large"}, "the headers may have at most {} bytes.",
                    kMaxHeadBytes);
    }
    throw Refusal({400, "invalid_http"}, "the request is not valid HTTP: {}.", failure.message());
  }

  Request Head() const {
    const auto text = [](beast::string_view view) { return std::string(view.data(), view.size()); };
    const http::request<http::buffer_body>& message = parser_->get();
    Request request{.method = text(message.method_string()),
                    .target = text(message.target()),
                    .wants_websocket = websocket::is_upgrade(message) && parser_->is_done()};
    if (const auto length = parser_->content_length()) request.content_length = *length;
    for (const auto& field : message) {
      const auto [header, is_new] =
          request.headers.try_emplace(AsciiLowerCase(text(field.name_string())));
      header->second += (is_new ? "" : ", ") + text(field.value());
    }
    // A proxy in front might disagree on where such a request ends.
    if (const auto coding = request.Header("transfer-encoding");
        coding && AsciiLowerCase(*coding) != "chunked") {
      throw Refusal({400, "invalid_http"}, "the only Transfer-Encoding that is read is chunked.");
    }
    return request;
  }

  /// After a request that was not read to its end, there is no telling where the next begins.
  std::string FormatHead(const Response& response, std::string_view framing) {
    keeps_alive_ = parser_->is_done() && parser_->keep_alive() && has_chunks() &&
                   response.status < 400 && !socket_.server_is_stopping();
    const beast::string_view reason = http::obsolete_reason(http::int_to_status(response.status));
    std::string head = fmt::format(
        "HTTP/1.1 {} {}\r\nContent-Type: {}\r\n{}Cache-Control: no-store\r\n"
        "X-Content-Type-Options: nosniff\r\nCross-Origin-Resource-Policy: same-origin\r\n",
        response.status, std::string_view(reason.data(), reason.size()), response.content_type,
        framing);
    for (const auto& [name, value] : response.headers) {
      head += fmt::format("{}: {}\r\n", name, value);
    }
    return head + (keeps_alive_ ? "\r\n" : "Connection: close\r\n\r\n");
  }

  Socket& socket_;
  const ServerOptions& options_;
  BeastStream stream_;
  beast::flat_buffer buffer_{2 * kPieceBytes};
  std::optional<http::request_parser<http::buffer_body>> parser_;  // Of the latest request.
  bool keeps_alive_ = false;
};

}  // namespace

std::unique_ptr<Connection> NewConnection(Socket& socket, const ServerOptions& options) {
  return std::make_unique<BeastConnection>(socket, options);
}

}  // namespace ossicle
