#include "server/service.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "server/openai-response.h"
#include "server/page.h"
#include "server/upload-memory.h"
#include "server/vosk-session.h"

namespace ossicle {
namespace {

constexpr int kClientLeft = 499;       // As nginx counts it.
constexpr int kFewestFfmpegTurns = 4;  // So that a slow file or two hold up no other.

/// The only names of a request that reach the log and the metrics.
std::string_view RouteOf(const Request& request) {
  const std::string_view path = request.Path();
  if (request.wants_websocket) return "live";  // Vosk takes any path.
  if (path == "/") return "page";
  if (path == "/health") return "health";
  if (path == "/metrics") return "metrics";
  if (path == "/v1/models" || path.starts_with("/v1/models/")) return "models";
  if (path == "/v1/audio/transcriptions") return "transcriptions";
  return "other";
}

void RequireMethod(const Request& request, std::string_view method) {
  if (request.method == method || (request.method == "HEAD" && method == "GET")) return;
  throw Refusal({405, "method_not_allowed"}, "this path takes only {}.", method);
}

}  // namespace

/// One request, and how far its answer has come.
struct Service::Exchange {
  Socket& socket;
  Connection& connection;
  Request request = {};
  std::string_view route = "other";
  int status = 200;
  const char* refusal = "";
  bool is_streaming = false;
  std::unique_ptr<WebSocket> websocket = {};

  /// The first one sends the response's head. Until then, a refusal still has its own status.
  void SendEvents(std::string_view events) {
    if (!std::exchange(is_streaming, true)) {
      connection.BeginStream({.content_type = "text/event-stream; charset=utf-8",
                              .headers = {{"X-Accel-Buffering", "no"}}});
    }
    connection.SendPiece(events);
  }
};

Service::Service(const ServerOptions& options, Access access, const Recognizer& recognizer,
                 const Transcriber::Settings& settings, std::string model_name)
    : options_(options),
      access_(std::move(access)),
      model_name_(std::move(model_name)),
      connections_(options.max_connections),
      memory_(MegabytesToBytes(options.max_memory_mb)),
      ffmpeg_turns_(std::max(kFewestFfmpegTurns, settings.num_threads)),
      transcriber_(recognizer, settings, memory_, metrics_) {}

void Service::Serve(Socket& socket) {
  try {
    const std::unique_ptr<Connection> connection = NewConnection(socket, options_);
    while (ServeRequest(socket, *connection)) {
    }
    socket.Linger();
  } catch (const std::exception& error) {
    Warn("dropping the connection from {}: {}", socket.peer(), error.what());
  }
}

bool Service::ServeRequest(Socket& socket, Connection& connection) {
  Exchange exchange{socket, connection};
  try {
    try {
      std::optional<Request> request = connection.ReadRequest();
      if (!request) return false;
      exchange.request = std::move(*request);
      exchange.route = RouteOf(exchange.request);
      Route(exchange);
    } catch (const ConnectionLost&) {
      throw;
    } catch (const Refusal& refusal) {
      Refuse(exchange, refusal);
    } catch (const std::exception& error) {
      Warn("a request from {} failed: {}", socket.peer(), error.what());
      Refuse(exchange, Refusal({500, "internal_error"}, "the server failed. Its log says why."));
    }
  } catch (const ConnectionLost&) {
    if (exchange.status == 200) exchange.status = kClientLeft;
  }
  metrics_.CountRequest(exchange.route, exchange.status);
  if (*exchange.refusal != '\0') metrics_.CountRefusal(exchange.refusal);
  LogDetail("{} {} {} {}", socket.peer(), exchange.route, exchange.status, exchange.refusal);
  return exchange.status < 400;
}

void Service::Route(Exchange& exchange) {
  const Request& request = exchange.request;
  const std::string_view route = exchange.route;
  access_.CheckOrigin(request);
  if (route != "page" && route != "health") access_.CheckKey(request);
  if (route == "other") {
    throw Refusal({404, "unknown_url"}, "there is no such path. Post to /v1/audio/transcriptions.");
  }
  RequireMethod(request, route == "transcriptions" ? "POST" : "GET");
  if (route == "transcriptions") return ServeUpload(exchange);
  if (route == "live") return ServeLiveStream(exchange);

  const bool wants_list = request.Path() == "/v1/models";
  exchange.connection.Respond(route == "page"      ? PageResponse(access_.has_key())
                              : route == "metrics" ? MetricsResponse()
                              : route == "models"
                                  ? ModelResponse(model_name_, started_at_, wants_list)
                                  : Response{.body = "{\"status\":\"ok\"}\n"});
}

void Service::Refuse(Exchange& exchange, const Refusal& refusal) {
  exchange.status = refusal.cause().status;
  exchange.refusal = refusal.cause().code;
  if (exchange.websocket) {
    exchange.websocket->Close(WebSocket::CloseCode::kInternalError, exchange.refusal);
  } else if (exchange.is_streaming) {
    exchange.SendEvents(TranscriptEvents::Failed(refusal));
    exchange.connection.EndStream();
  } else {
    Response response = ErrorResponse(refusal);
    if (response.status == 405) {
      response.headers.emplace_back("Allow",
                                    exchange.route == "transcriptions" ? "POST" : "GET, HEAD");
    }
    exchange.connection.Respond(response);
  }
}

void Service::Admit(Quota::Share& place) const {
  if (place.TryGrow(1)) return;
  throw Refusal({503, "too_many_connections"},
                "the server is at its limit of {} uploads and live streams. Try again soon.",
                options_.max_connections);
}

void Service::ServeUpload(Exchange& exchange) {
  const auto require_fit = [&](uint64_t bytes) {
    if (std::cmp_less_equal(bytes, MegabytesToBytes(options_.max_upload_mb))) return;
    throw Refusal({413, "file_too_large", "file"},
                  "an upload may have at most {} MB. Compress the audio, or split it.",
                  options_.max_upload_mb);
  };
  require_fit(exchange.request.content_length.value_or(0));
  if (exchange.request.Header("content-encoding").value_or("identity") != "identity") {
    throw Refusal({415, "unsupported_encoding"}, "send the form without a Content-Encoding.");
  }
  Quota::Share place(connections_);
  Admit(place);

  const auto require_client = [&] { exchange.socket.RequirePeer(); };
  UploadMemory memory(memory_, options_.max_seconds, require_client, &ffmpeg_turns_);
  TranscriptionForm form(exchange.request.Header("content-type").value_or(""),
                         memory.confinement());
  uint64_t received = 0;
  exchange.connection.ReadBody([&](std::string_view bytes) {
    require_fit(received += bytes.size());
    form.Accept(bytes);
  });
  const TranscriptionRequest request = form.Finish();

  TranscriptEvents events;
  const auto send_progress = [&](std::span<const WordHypothesis> words) {
    if (request.streams) exchange.SendEvents(events.Progress(words));
  };
  const Transcript transcript =
      transcriber_.Transcribe(request, {.check = require_client, .on_words = send_progress});
  // A client that has its answer may send the next upload at once, and must find its place free.
  place.Release();
  if (!request.streams)
    return exchange.connection.Respond(TranscriptionResponse(request, transcript));
  exchange.SendEvents(events.Done(transcript));
  exchange.connection.EndStream();
}

void Service::ServeLiveStream(Exchange& exchange) {
  Quota::Share place(connections_);
  Admit(place);
  std::unique_ptr<LiveRecognizer> recognizer = transcriber_.NewLiveRecognizer();
  exchange.websocket = exchange.connection.Upgrade();
  exchange.status = 101;
  // A client that has its last result may connect again at once, and must find room.
  const std::optional<Refusal> refusal =
      RunVoskSession(*exchange.websocket, *recognizer, options_, [&] {
        recognizer.reset();
        place.Release();
      });
  if (refusal) exchange.refusal = refusal->cause().code;
}

Response Service::MetricsResponse() const {
  const ServerMetrics::Gauge gauges[] = {
      {"connections", "Uploads and live streams in progress.", connections_.used()},
      {"live_streams", "Live streams in progress.", transcriber_.num_live_streams()},
      {"waiting_windows", "Windows of audio that wait for the network.",
       transcriber_.num_waiting()},
      {"upload_memory_bytes", "Memory that uploads and phrases hold.", memory_.used()}};
  return {200, "text/plain; version=0.0.4; charset=utf-8", metrics_.Format(gauges)};
}

}  // namespace ossicle
