#include "io/safetensors.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>
#include <set>
#include <tuple>

#include "base/text.h"
#include "io/binary.h"

namespace ossicle {
namespace {

using Json = nlohmann::json;

constexpr const char* kMetadataKey = "__metadata__";
constexpr size_t kLengthSize = sizeof(uint64_t);
constexpr size_t kDataAlignment = 64;
constexpr std::string_view kDamaged = "The file is damaged: copy it again.";
constexpr std::string_view kCutShort = "the file is cut short. Copy it again.";

uint64_t HeaderLength(std::string_view bytes) {
  uint64_t length = 0;
  std::memcpy(&length, bytes.data(), kLengthSize);
  return length;
}

int64_t ElementSize(std::string_view dtype) {
  constexpr std::pair<std::string_view, int> kSizes[] = {
      {"BOOL", 1}, {"U8", 1},  {"I8", 1},  {"F8_E4M3", 1}, {"F8_E5M2", 1},
      {"U16", 2},  {"I16", 2}, {"F16", 2}, {"BF16", 2},    {"U32", 4},
      {"I32", 4},  {"F32", 4}, {"U64", 8}, {"I64", 8},     {"F64", 8}};
  for (const auto& [name, size] : kSizes) {
    if (name == dtype) return size;
  }
  throw Error("its type \"{}\" is unknown.", Excerpt(dtype));
}

std::vector<int64_t> WholeNumbers(const Json& tensor, const char* key) {
  const auto is_whole = [](const Json& value) {
    return value.is_number_unsigned() && value.get<uint64_t>() <= INT64_MAX;
  };
  const Json& list = tensor.at(key);
  if (!list.is_array() || !std::all_of(list.begin(), list.end(), is_whole)) {
    throw Error("its {} must be a list of whole numbers.", key);
  }
  return list.get<std::vector<int64_t>>();
}

/// A tensor as the header describes it.
struct HeaderEntry {
  Safetensors::Tensor tensor;
  uint64_t begin;
  uint64_t end;
};

HeaderEntry ParseEntry(const std::string& name, const Json& json) {
  Safetensors::Tensor tensor{name, json.at("dtype"), WholeNumbers(json, "shape"), {}};
  const std::vector<int64_t> offsets = WholeNumbers(json, "data_offsets");
  const int64_t size = CheckedNumElements(tensor.shape) * ElementSize(tensor.dtype);
  if (offsets.size() != 2 || offsets[1] - offsets[0] != size) {
    throw Error("its data_offsets do not span the {} bytes of its shape.", size);
  }
  return {std::move(tensor), static_cast<uint64_t>(offsets[0]), static_cast<uint64_t>(offsets[1])};
}

/// Takes each member of the header as the JSON parser finishes it. So no tree is built, and a
/// hostile header is refused before it has cost much time or memory.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) {
    try {
      std::ignore = Json::parse(text, [this](int depth, Json::parse_event_t event, Json& json) {
        return Keep(depth, event, json);
      });
    } catch (const Json::parse_error& error) {
      throw Error("it is not JSON from byte {} on.", error.byte);
    } catch (const Json::exception&) {
      throw Error("\"{}\" lacks a field, or has one of the wrong type.", Excerpt(name_));
    }
  }

  std::map<std::string, std::string> metadata;
  std::vector<HeaderEntry> entries;

 private:
  static constexpr int kDeepest = 3;  // A size, in a shape, in a tensor.
  static constexpr int kMostTokens = 2'000'000;

  bool Keep(int depth, Json::parse_event_t event, const Json& json) {
    if (++num_tokens_ > kMostTokens) throw Error("it has more than {} items.", kMostTokens);
    if (depth > kDeepest || (depth > 1 && event == Json::parse_event_t::object_start)) {
      throw Error("it is nested too deeply.");
    }
    if (depth != 1) return true;

    if (event == Json::parse_event_t::key) {
      name_ = json;
      if (!names_.insert(name_).second) throw Error("it has \"{}\" twice.", Excerpt(name_));
    } else if (event == Json::parse_event_t::object_end) {
      TakeMember(json);
      return false;
    } else if (event != Json::parse_event_t::object_start && !IsNullMetadata(json)) {
      throw Error("\"{}\" is not an object.", Excerpt(name_));
    }
    return true;
  }

  bool IsNullMetadata(const Json& json) const { return name_ == kMetadataKey && json.is_null(); }

  void TakeMember(const Json& json) {
    if (name_ == kMetadataKey) {
      json.get_to(metadata);
    } else {
      At(fmt::format("\"{}\"", Excerpt(name_)),
         [&] { entries.push_back(ParseEntry(name_, json)); });
    }
  }

  int num_tokens_ = 0;
  std::string name_;
  std::set<std::string> names_;
};

HeaderParser ParseHeader(std::string_view text) {
  try {
    return HeaderParser(text);
  } catch (const Error& error) {
    throw Error("its header is wrong: {} {}", error.what(), kDamaged);
  }
}

}  // namespace

bool Safetensors::Recognize(std::string_view start) {
  return start.size() > kLengthSize && HeaderLength(start) <= UINT32_MAX &&
         start[kLengthSize] == '{';
}

Safetensors Safetensors::Parse(const SharedBytes& bytes) {
  const std::string_view text = AsText(bytes);
  if (text.size() <= kLengthSize) throw Error("{}", kCutShort);
  if (!Recognize(text)) throw Error("this is not a safetensors file. Is it the right one?");
  const uint64_t length = HeaderLength(text);
  if (length > kLongestHeader) {
    throw Error("its header claims {} bytes, and the limit is {}. {}", length, kLongestHeader,
                kDamaged);
  }
  if (length > text.size() - kLengthSize) throw Error("{}", kCutShort);
  HeaderParser header = ParseHeader(text.substr(kLengthSize, length));
  std::ranges::stable_sort(header.entries, {}, [](const HeaderEntry& entry) {
    return std::tie(entry.begin, entry.end);
  });

  Safetensors file{.metadata = std::move(header.metadata), .tensors = {}};
  const SharedBytes data = bytes.Slice(kLengthSize + length, text.size() - kLengthSize - length);
  uint64_t covered = 0;
  for (auto& [tensor, begin, end] : header.entries) {
    if (begin != covered) {
      throw Error("the tensor \"{}\" {}. {}", Excerpt(tensor.name),
                  begin < covered ? "overlaps another" : "follows a hole in the data", kDamaged);
    }
    if (end > data.size()) throw Error("{}", kCutShort);
    tensor.data = data.Slice(begin, end - begin);
    file.tensors.push_back(std::move(tensor));
    covered = end;
  }
  if (covered < data.size()) {
    throw Error("{} bytes follow its last tensor. {}", data.size() - covered, kDamaged);
  }
  return file;
}

std::string Safetensors::Header() const {
  Json json = {{kMetadataKey, metadata}};
  size_t offset = 0;
  for (const auto& [name, dtype, shape, data] : tensors) {
    const size_t end = offset + CheckedNumElements(shape) * ElementSize(dtype);
    json[name] = {{"dtype", dtype}, {"shape", shape}, {"data_offsets", {offset, end}}};
    offset = end;
  }
  std::string header = json.dump();
  while ((kLengthSize + header.size()) % kDataAlignment != 0) header += ' ';
  if (header.size() > kLongestHeader) {
    throw Error("the file's header would take {} bytes, and the limit is {}.", header.size(),
                kLongestHeader);
  }
  const uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), kLengthSize) + header;
}

void Safetensors::Write(std::ostream& stream) const {
  stream << Header();
  for (const Tensor& tensor : tensors) WriteArray(stream, tensor.data.span());
}

int64_t CheckedNumElements(std::span<const int64_t> shape) {
  constexpr int64_t kMost = int64_t{1} << 56;  // Their size in bytes cannot overflow either.
  int64_t count = 1;
  for (const int64_t size : shape) {
    if (size < 0 || __builtin_mul_overflow(count, size, &count) || count > kMost) {
      throw Error("the shape {} is impossible.", Excerpt(fmt::format("{}", shape)));
    }
  }
  return count;
}

}  // namespace ossicle
