#include "server/server-options.h"

namespace ossicle {

void ServerOptions::Register(Options& options) {
  options.Add("host", &host, "The address to listen on. Any but a loopback one needs a key.");
  options.Add("port", &port, "The port for HTTP and WebSocket. With 0, any free one.");
  options.Add("key-file", &key_file,
              "A file with the key that clients must give. By default it is $OSSICLE_API_KEY.");
  options.Add("sample-rate", &sample_rate, "The rate of a live stream that does not state one.");
  options.Add("max-connections", &max_connections, "The most uploads and live streams at once.");
  options.Add("max-upload-mb", &max_upload_mb, "The largest upload.");
  options.Add("max-memory-mb", &max_memory_mb,
              "The memory for all uploads, the samples that ffmpeg decodes, and clients' phrases.");
  options.Add("max-seconds", &max_seconds, "The longest recording in an upload.");
  options.Add("max-stream-seconds", &max_stream_seconds, "The most audio in one live stream.");
  options.Add("idle-seconds", &idle_seconds, "How long a client may send, or read, nothing.");
  options.Add("drain-seconds", &drain_seconds,
              "After TERM, how long live streams may go on before they get their last result.");
}

void ServerOptions::Check() const {
  RequireInRange("--port", port, 0, 65535);
  RequireInRange("--sample-rate", sample_rate, 1000, 192'000);
  RequireInRange("--max-connections", max_connections, 1, 10'000);
  RequireInRange("--max-upload-mb", max_upload_mb, 0.001, 1e6);
  RequireInRange("--max-memory-mb", max_memory_mb, 0.001, 1e7);
  RequireInRange("--max-seconds", max_seconds, 0.1, 1e6);
  RequireInRange("--max-stream-seconds", max_stream_seconds, 0.1, 1e9);
  RequireInRange("--idle-seconds", idle_seconds, 0.1, 1e6);
  RequireInRange("--drain-seconds", drain_seconds, 0, 1e6);
}

}  // namespace ossicle
