#include "model/model-file.h"

#include <xxhash.h>

#include <bit>
#include <boost/algorithm/hex.hpp>
#include <cmath>
#include <memory>
#include <sstream>
#include <utility>

#include "base/text.h"
#include "io/mapped-file.h"
#include "io/output.h"
#include "io/safetensors.h"
#include "io/temporary-file.h"
#include "model/model-text.h"

namespace ossicle {
namespace {

constexpr const char* kVersionKey = "ossicle-model";
constexpr const char* kChecksumKey = "checksum";
constexpr std::string_view kNoChecksum = "none";

/// JSON can hold only UTF-8. Any other text is stored in hexadecimal, and its key ends in this.
constexpr std::string_view kHexSuffix = ".hex";

/// XXH3 of a sequence of arrays, each after its size in bytes.
class Hasher {
 public:
  Hasher() { XXH3_64bits_reset(state_.get()); }

  template <typename Array>
  Hasher& Add(const Array& array) {
    const auto bytes = std::as_bytes(std::span(array));
    BeginArray(bytes.size());
    Continue(bytes);
    return *this;
  }

  void BeginArray(uint64_t size) { XXH3_64bits_update(state_.get(), &size, sizeof(size)); }
  void Continue(std::span<const std::byte> bytes) {
    XXH3_64bits_update(state_.get(), bytes.data(), bytes.size());
  }

  uint64_t Digest() const { return XXH3_64bits_digest(state_.get()); }

 private:
  std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state_{XXH3_createState(),
                                                                  XXH3_freeState};
};

bool AllFinite(std::span<const float> values) {
  // Blocks of a fixed size with no early exit are vectorised, and so keep up with the memory.
  constexpr size_t kBlock = 256;
  constexpr uint32_t kExponent = 0x7F800000;
  for (; values.size() >= kBlock; values = values.subspan(kBlock)) {
    uint32_t count = 0;
    for (const float value : values.first<kBlock>()) {
      count += (std::bit_cast<uint32_t>(value) & kExponent) == kExponent ? 1 : 0;
    }
    if (count > 0) return false;
  }
  return std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
}

/// Calls `read` on pieces that fit the second cache, and leaves none of a mapped file resident: a
/// model that is to be quantised would otherwise peak at the size of its floats.
template <typename Read>
void ReadOnce(std::span<const float> values, const Read& read) {
  constexpr size_t kPiece = 1 << 15;
  for (size_t first = 0; first < values.size(); first += kPiece) {
    read(values.subspan(first, std::min(kPiece, values.size() - first)));
  }
  ReleaseMappedPages(std::as_bytes(values));
}

SharedFloats FloatsOf(const Safetensors::Tensor& tensor) {
  if (tensor.dtype != "F32") {
    throw Error("the tensor \"{}\" is {}. Save it as F32.", Excerpt(tensor.name), tensor.dtype);
  }
  const SharedBytes& data = tensor.data;
  const size_t count = data.size() / sizeof(float);
  if (reinterpret_cast<uintptr_t>(data.data()) % alignof(float) == 0) {
    return {{reinterpret_cast<const float*>(data.data()), count}, data.owner()};
  }
  std::vector<float> aligned(count);
  std::ranges::copy(data, reinterpret_cast<char*>(aligned.data()));
  return aligned;
}

std::string FromHex(const std::string& key, const std::string& digits) {
  try {
    return boost::algorithm::unhex(digits);
  } catch (const boost::algorithm::hex_decode_error&) {
    throw Error("the metadata \"{}\" is not hexadecimal.", Excerpt(key));
  }
}

UnverifiedModelFile FromSafetensors(Safetensors stored) {
  const auto version = stored.metadata.extract(kVersionKey);
  if (!version) {
    throw Error(
        "this is a safetensors file, but not an Ossicle model: its metadata has no \"{}\". If you "
        "saved a model again, save its metadata with it.",
        kVersionKey);
  }
  RequireModelVersion(version.mapped());
  const auto checksum = stored.metadata.extract(kChecksumKey);

  ModelFile file;
  for (const auto& [key, text] : stored.metadata) {
    if (key.ends_with(kHexSuffix)) {
      file.AddText(key.substr(0, key.size() - kHexSuffix.size()), FromHex(key, text));
    } else {
      file.AddText(key, text);
    }
  }
  for (const Safetensors::Tensor& tensor : stored.tensors) {
    file.AddTensor({tensor.name, tensor.shape, FloatsOf(tensor)});
  }
  return {std::move(file), checksum ? checksum.mapped() : ""};
}

Safetensors ToSafetensors(const ModelFile& file) {
  Safetensors stored;
  for (const auto& [key, text] : file.texts()) {
    if (IsUtf8(text)) {
      stored.metadata[key] = text;
    } else {
      stored.metadata[key + std::string(kHexSuffix)] = boost::algorithm::hex(text);
    }
  }
  stored.metadata[kVersionKey] = std::to_string(ModelFile::kVersion);
  stored.metadata[kChecksumKey] = file.Checksum();
  for (const auto& [name, shape, values] : file.tensors()) {
    const std::span bytes(reinterpret_cast<const char*>(values.data()), values.span().size_bytes());
    stored.tensors.push_back({name, "F32", shape, {bytes, values.owner()}});
  }
  return stored;
}

}  // namespace

ModelFile ModelFile::Parse(const SharedBytes& bytes) {
  const bool is_text = AsText(bytes).starts_with(kModelTextMagic);
  UnverifiedModelFile read =
      is_text ? ParseModelText(AsText(bytes)) : FromSafetensors(Safetensors::Parse(bytes));
  if (read.checksum != kNoChecksum &&
      read.checksum != read.file.Checksum(&read.file.known_finite_)) {
    throw Error(
        "the checksum is wrong, so the file is damaged. Copy it again, or use an earlier "
        "checkpoint. If you edited it, {}.",
        is_text ? R"(make its last line "checksum none")"
                : R"(set "checksum" to "none" in its metadata)");
  }
  return std::move(read.file);
}

void ModelFile::Write(const std::string& name, bool binary) const {
  Output output(name);
  if (binary) {
    ToSafetensors(*this).Write(output.stream());
  } else {
    WriteModelText(*this, output.stream());
  }
  output.Commit(Output::Durability::kSurvivesPowerCut);
}

void ModelFile::WriteComputed(TemporaryFile& file, const std::vector<Tensor>& shapes,
                              const std::function<std::span<const float>(size_t)>& compute) const {
  ModelFile outline = *this;
  for (const Tensor& tensor : shapes) outline.AddTensor(tensor);
  Safetensors stored = ToSafetensors(outline);
  // Every checksum is as long as any other, so the tensors' places are known already.
  std::vector<int64_t> offsets = {std::ssize(stored.Header())};
  for (const Tensor& tensor : shapes) {
    offsets.push_back(offsets.back() + CheckedNumElements(tensor.shape) * int64_t{sizeof(float)});
  }
  file.Reserve(offsets.back());

  Hasher hasher;
  for (const auto& [key, text] : texts_) hasher.Add(key).Add(text);
  for (const auto& [name, index] : outline.tensor_index_) {
    const std::span<const float> values = compute(index);
    hasher.Add(name).Add(shapes[index].shape).Add(values);
    file.WriteAt(offsets[index], std::as_bytes(values));
  }
  stored.metadata[kChecksumKey] = fmt::format("{:016x}", hasher.Digest());
  const std::string header = stored.Header();
  file.WriteAt(0, std::as_bytes(std::span(header)));
}

std::string ModelFile::ToBytes() const {
  std::ostringstream stream;
  ToSafetensors(*this).Write(stream);
  return std::move(stream).str();
}

ModelFile ModelFile::FromBytes(std::string bytes) {
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  return Parse({*owner, owner});
}

void ModelFile::AddText(const std::string& key, std::string_view text) {
  if (text.empty()) return;
  // Without white space at the ends of its lines, a text is the same however an editor saves it.
  std::string lines;
  while (!text.empty()) {
    const std::string_view line = TakeLine(text);
    (lines += line.substr(0, line.find_last_not_of(" \t\r") + 1)) += '\n';
  }
  texts_[key] = std::move(lines);
}

void ModelFile::AddFloats(std::string name, SharedFloats values) {
  const int64_t size = std::ssize(values);
  if (size > 0) AddTensor({std::move(name), {size}, std::move(values)});
}

void ModelFile::AddTensor(Tensor tensor) {
  if (!tensor_index_.emplace(tensor.name, tensors_.size()).second) {
    throw Error("there are two tensors named \"{}\". Keep one.", Excerpt(tensor.name));
  }
  tensors_.push_back(std::move(tensor));
}

std::string_view ModelFile::Text(const std::string& key) const {
  const auto found = texts_.find(key);
  return found != texts_.end() ? found->second : std::string_view();
}

SharedFloats ModelFile::Floats(const std::string& name) const {
  const Tensor* tensor = FindTensor(name);
  return tensor != nullptr ? tensor->values : SharedFloats();
}

const ModelFile::Tensor* ModelFile::FindTensor(const std::string& name) const {
  const auto found = tensor_index_.find(name);
  return found != tensor_index_.end() ? &tensors_[found->second] : nullptr;
}

bool ModelFile::IsFinite(const std::string& name) const {
  if (known_finite_.contains(name)) return true;
  bool finite = true;
  ReadOnce(Floats(name), [&](std::span<const float> piece) { finite &= AllFinite(piece); });
  return finite;
}

std::string ModelFile::Checksum(std::set<std::string>* finite) const {
  Hasher hasher;
  for (const auto& [key, text] : texts_) hasher.Add(key).Add(text);
  for (const auto& [name, index] : tensor_index_) {
    const std::span<const float> values = tensors_[index].values;
    hasher.Add(name).Add(tensors_[index].shape).BeginArray(values.size_bytes());
    bool may_be_named = finite != nullptr;
    ReadOnce(values, [&](std::span<const float> piece) {
      hasher.Continue(std::as_bytes(piece));
      may_be_named = may_be_named && AllFinite(piece);
    });
    if (may_be_named) finite->insert(name);
  }
  return fmt::format("{:016x}", hasher.Digest());
}

void RequireModelVersion(std::string_view stated) {
  const int version = Parse<int>(stated, "the format version");
  if (version == ModelFile::kVersion) return;
  throw Error("its format is version {}, and this program reads up to {}. {}", version,
              ModelFile::kVersion,
              version > ModelFile::kVersion ? "Update Ossicle." : "The file is damaged.");
}

}  // namespace ossicle
