#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace ossicle {

/// An object in a JSON file of settings that anyone may have written. A key that is absent has the
/// value `otherwise`. One of the wrong type or range throws an Error that names the file and key.
class JsonObject {
 public:
  /// An object with no keys.
  explicit JsonObject(std::string file_name);

  /// Refuses a text that is far larger than any model's settings, before it builds anything.
  static JsonObject Parse(std::string_view text, std::string file_name);

  const std::string& file_name() const { return file_name_; }
  std::vector<std::string> Keys() const;

  bool Has(const std::string& key) const;  ///< with a value other than null
  bool IsNull(const std::string& key) const;
  bool IsObject(const std::string& key) const;

  int Int(const std::string& key, int otherwise, int least, int most) const;
  std::vector<int> Ints(const std::string& key, std::vector<int> otherwise, int least,
                        int most) const;
  double Number(const std::string& key, double otherwise) const;
  bool Flag(const std::string& key, bool otherwise) const;  ///< null is false, as in Python
  std::string Text(const std::string& key, const std::string& otherwise) const;  ///< null is ""

  /// These are empty if the key is absent or null.
  std::vector<std::string> Texts(const std::string& key) const;
  JsonObject Object(const std::string& key) const;
  std::vector<JsonObject> Objects(const std::string& key) const;

  /// Throws an Error that gives the key and its value, and goes on: "..., but `complaint`".
  [[noreturn]] void Refuse(const std::string& key, std::string_view complaint) const;

  /// For a feature that we lack: refuses any value but null, false and an empty one.
  void RequireOff(const std::string& key) const;

 private:
  const nlohmann::json* Find(const std::string& key) const;
  JsonObject Child(const nlohmann::json& value, const std::string& key) const;

  std::string file_name_;
  std::string path_;  ///< the keys that lead here, each followed by a dot
  std::shared_ptr<const nlohmann::json> json_;
};

}  // namespace ossicle
