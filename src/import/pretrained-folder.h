#pragma once

#include <memory>
#include <optional>
#include <string>

#include "import/json-object.h"
#include "io/shared-array.h"

namespace ossicle {

class HubRepository;

/// The files of a model as `transformers` saves it, in a folder or on the hub.
class PretrainedFolder {
 public:
  /// Whether a model's name is a folder or hf:OWNER/NAME[@REVISION], with or without :LANGUAGE.
  static bool Recognize(const std::string& name);

  explicit PretrainedFolder(const std::string& name);
  ~PretrainedFolder();
  PretrainedFolder(const PretrainedFolder&) = delete;
  PretrainedFolder& operator=(const PretrainedFolder&) = delete;

  /// The name without its language, and the language, which may be empty.
  const std::string& place() const { return place_; }
  const std::string& language() const { return language_; }

  bool on_hub() const { return hub_ != nullptr; }

  /// Empty, unless a file was taken to be absent because the hub could not be asked.
  std::string Doubt() const;

  /// Where the file lies, after any download, or nothing if the model has none. Throws an Error if
  /// `file` is anything but the plain name of a file.
  std::optional<std::string> Find(const std::string& file);

  std::optional<JsonObject> ReadJson(const std::string& file);
  std::optional<SharedBytes> Map(const std::string& file);

  /// Changes whenever a file that was read or mapped does.
  const std::string& fingerprint() const { return fingerprint_; }

 private:
  std::string place_;
  std::string language_;
  std::unique_ptr<HubRepository> hub_;
  std::string fingerprint_;
};

}  // namespace ossicle
