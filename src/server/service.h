#pragma once

#include <ctime>
#include <semaphore>
#include <string>

#include "server/access.h"
#include "server/connection.h"
#include "server/quota.h"
#include "server/server-metrics.h"
#include "server/transcriber.h"

namespace ossicle {

/// The server's routes. Any number of threads may serve connections at once.
class Service {
 public:
  /// The recognizer must outlive it. `model_name` is for /v1/models.
  Service(const ServerOptions& options, Access access, const Recognizer& recognizer,
          const Transcriber::Settings& settings, std::string model_name);

  /// Answers a connection's requests until it ends. It throws nothing.
  void Serve(Socket& socket);

 private:
  struct Exchange;

  /// Returns false if there was no further request.
  bool ServeRequest(Socket& socket, Connection& connection);
  void Route(Exchange& exchange);
  void Refuse(Exchange& exchange, const Refusal& refusal);
  void Admit(Quota::Share& place) const;
  void ServeUpload(Exchange& exchange);
  void ServeLiveStream(Exchange& exchange);
  Response MetricsResponse() const;

  const ServerOptions options_;
  const Access access_;
  const std::string model_name_;
  const std::time_t started_at_ = std::time(nullptr);
  Quota connections_;
  Quota memory_;
  std::counting_semaphore<> ffmpeg_turns_;
  ServerMetrics metrics_;
  Transcriber transcriber_;
};

}  // namespace ossicle
