#include "import/json-object.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace ossicle {
namespace {

using Json = nlohmann::json;

// The vocabulary of MMS, with its 1,162 languages, is a tenth of each.
constexpr size_t kMostBytes = 16 << 20;
constexpr int kMostItems = 1'000'000;

/// Never the contents of a list or an object, which may be nested too deeply to print.
std::string Describe(const Json* value) {
  if (value == nullptr) return "missing";
  if (value->is_array()) return fmt::format("a list of {}", value->size());
  if (value->is_object()) return "an object";
  if (value->is_string()) return fmt::format("\"{}\"", Excerpt(value->get<std::string>()));
  return value->dump();
}

/// Python writes 16e3 as 16000.0.
bool IsIntIn(const Json& value, int least, int most) {
  if (!value.is_number()) return false;
  const auto number = value.get<double>();
  return number == std::floor(number) && number >= least && number <= most;
}

[[noreturn]] void RefuseSyntax(std::string_view text, size_t offset, const std::string& file_name) {
  const std::string_view before = text.substr(0, offset);
  const std::string place = fmt::format("{}:{}", file_name, std::ranges::count(before, '\n') + 1);
  if (offset >= text.size()) throw Error("{}: the file is cut short. Copy it again.", place);
  const size_t begin = before.rfind('\n') + 1;
  const std::string_view line = text.substr(begin, text.find('\n', offset) - begin);
  At(place, [&] { RequireUtf8(line); });
  // The whole file may be one line.
  constexpr size_t kContext = 20;
  const size_t first = std::max(offset - begin, kContext) - kContext;
  throw Error("{}: this is not JSON, near \"{}\". Correct it, or copy the file again.", place,
              Excerpt(Trim(line.substr(first))));
}

template <typename Predicate>
bool IsListOf(const Json& value, Predicate&& predicate) {
  return value.is_array() && std::all_of(value.begin(), value.end(), predicate);
}

}  // namespace

JsonObject::JsonObject(std::string file_name)
    : file_name_(std::move(file_name)), json_(std::make_shared<const Json>(Json::object())) {}

JsonObject JsonObject::Parse(std::string_view text, std::string file_name) {
  const auto begins_item = [](char c) { return c == ',' || c == '[' || c == '{'; };
  if (text.size() > kMostBytes || std::ranges::count_if(text, begins_item) > kMostItems) {
    throw Error("{} is far too large for a model's settings. Is this the right file?", file_name);
  }
  JsonObject object(std::move(file_name));
  try {
    object.json_ = std::make_shared<const Json>(Json::parse(text));
  } catch (const Json::parse_error& error) {
    RefuseSyntax(text, error.byte - 1, object.file_name_);
  } catch (const Json::out_of_range&) {
    throw Error("{} has a number that is too large. Copy the file again.", object.file_name_);
  }
  if (!object.json_->is_object()) {
    throw Error("{} is not a JSON object. Is this the right file?", object.file_name_);
  }
  return object;
}

const Json* JsonObject::Find(const std::string& key) const {
  const auto found = json_->find(key);
  return found != json_->end() ? &*found : nullptr;
}

JsonObject JsonObject::Child(const Json& value, const std::string& key) const {
  JsonObject child = *this;
  child.path_ += Excerpt(key) + ".";
  child.json_ = {json_, &value};
  return child;
}

std::vector<std::string> JsonObject::Keys() const {
  std::vector<std::string> keys;
  for (const auto& item : json_->items()) keys.push_back(item.key());
  return keys;
}

bool JsonObject::Has(const std::string& key) const { return Find(key) != nullptr && !IsNull(key); }

bool JsonObject::IsNull(const std::string& key) const {
  const Json* value = Find(key);
  return value != nullptr && value->is_null();
}

bool JsonObject::IsObject(const std::string& key) const {
  const Json* value = Find(key);
  return value != nullptr && value->is_object();
}

int JsonObject::Int(const std::string& key, int otherwise, int least, int most) const {
  const Json* value = Find(key);
  if (value == nullptr) return otherwise;
  if (IsIntIn(*value, least, most)) return value->get<int>();
  if (least == most) Refuse(key, fmt::format("it must be {}.", least));
  Refuse(key, fmt::format("it must be a whole number from {} to {}.", least, most));
}

std::vector<int> JsonObject::Ints(const std::string& key, std::vector<int> otherwise, int least,
                                  int most) const {
  const Json* value = Find(key);
  if (value == nullptr) return otherwise;
  if (IsListOf(*value, [&](const Json& item) { return IsIntIn(item, least, most); })) {
    return value->get<std::vector<int>>();
  }
  Refuse(key, fmt::format("it must be a list of whole numbers from {} to {}.", least, most));
}

double JsonObject::Number(const std::string& key, double otherwise) const {
  const Json* value = Find(key);
  if (value == nullptr) return otherwise;
  if (!value->is_number()) Refuse(key, "it must be a number.");
  return value->get<double>();
}

bool JsonObject::Flag(const std::string& key, bool otherwise) const {
  const Json* value = Find(key);
  if (value == nullptr) return otherwise;
  if (value->is_null()) return false;
  if (!value->is_boolean()) Refuse(key, "it must be true or false.");
  return value->get<bool>();
}

std::string JsonObject::Text(const std::string& key, const std::string& otherwise) const {
  const Json* value = Find(key);
  if (value == nullptr) return otherwise;
  if (value->is_null()) return "";
  if (!value->is_string()) Refuse(key, "it must be a string.");
  return value->get<std::string>();
}

std::vector<std::string> JsonObject::Texts(const std::string& key) const {
  if (!Has(key)) return {};
  if (!IsListOf(*Find(key), [](const Json& item) { return item.is_string(); })) {
    Refuse(key, "it must be a list of strings.");
  }
  return Find(key)->get<std::vector<std::string>>();
}

JsonObject JsonObject::Object(const std::string& key) const {
  static const Json kEmpty = Json::object();
  if (!Has(key)) return Child(kEmpty, key);
  if (!IsObject(key)) Refuse(key, "it must be an object.");
  return Child(*Find(key), key);
}

std::vector<JsonObject> JsonObject::Objects(const std::string& key) const {
  if (!Has(key)) return {};
  if (!IsListOf(*Find(key), [](const Json& item) { return item.is_object(); })) {
    Refuse(key, "it must be a list of objects.");
  }
  std::vector<JsonObject> objects;
  for (const Json& item : *Find(key)) objects.push_back(Child(item, key));
  return objects;
}

void JsonObject::Refuse(const std::string& key, std::string_view complaint) const {
  throw Error("{}: {}{} is {}, but {}", file_name_, path_, Excerpt(key), Describe(Find(key)),
              complaint);
}

void JsonObject::RequireOff(const std::string& key) const {
  const Json* value = Find(key);
  // NOLINTNEXTLINE(readability-container-size-empty): to this library, no string is empty()
  if (value == nullptr || value->empty() || *value == false || *value == "") return;
  Refuse(key, "Ossicle does not implement that, and its output would be wrong. Use another model.");
}

}  // namespace ossicle
