#pragma once

#include <string>

namespace ossicle {

/// How to reach the hub, and where its files are kept.
struct HubSettings {
  /// Reads the variables that Python's huggingface_hub reads. docs/pretrained.md lists them.
  static HubSettings FromEnvironment();

  /// `token`, or else what `token_file` holds; empty if there is neither.
  std::string ReadToken() const;

  std::string endpoint = "https://huggingface.co";
  std::string cache;
  std::string token;
  std::string token_file;
  std::string ca_file;    ///< empty for libcurl's own choice
  std::string ca_folder;  ///< likewise
  bool offline = false;
  bool refresh = false;  ///< look a branch up though the cache knows its commit
  bool progress = true;
  double lookup_seconds = 10;  ///< the longest wait for a file's headers
  double stall_seconds = 10;   ///< the longest silence in a download
  double retry_seconds = 0.5;  ///< the first pause after a fault; each further one is twice as long
};

}  // namespace ossicle
