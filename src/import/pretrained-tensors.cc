#include "import/pretrained-tensors.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <set>
#include <utility>

#include "base/shell-word.h"
#include "base/text.h"
#include "io/mapped-file.h"

namespace ossicle {
namespace {

constexpr size_t kMostShards = 500;

std::string WithOldWeightNormName(std::string name) {
  constexpr std::pair<std::string_view, std::string_view> kEndings[] = {
      {".parametrizations.weight.original0", ".weight_g"},
      {".parametrizations.weight.original1", ".weight_v"}};
  for (const auto& [current, old] : kEndings) {
    if (name.ends_with(current)) name.replace(name.size() - current.size(), current.size(), old);
  }
  return name;
}

float FromBf16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

float FromF16(uint16_t bits) {
  constexpr uint32_t kInfinity = 0x7C00;
  const uint32_t magnitude = bits & 0x7FFF;
  float value = 0;
  if (magnitude < 0x400) {
    value = static_cast<float>(magnitude) * 0x1p-24F;
  } else {
    // The exponents' biases are 15 and 127, and the highest exponent must stay the highest.
    const uint32_t rebias = magnitude >= kInfinity ? 255 - 31 : 127 - 15;
    value = std::bit_cast<float>((magnitude << 13) + (rebias << 23));
  }
  return (bits & 0x8000) != 0 ? -value : value;
}

template <float (*kWiden)(uint16_t)>
void Widen(const char* bytes, std::span<float> values) {
  for (float& value : values) {
    uint16_t bits = 0;
    std::memcpy(&bits, bytes, sizeof(bits));
    bytes += sizeof(bits);
    value = kWiden(bits);
  }
}

Safetensors ParseWeights(const SharedBytes& bytes, const std::string& place) {
  const std::string_view text = AsText(bytes);
  if (text.starts_with("version https://git-lfs")) {
    throw Error("this is only Git's pointer to the weights. Run `git lfs pull` in its folder.");
  }
  if (!Safetensors::Recognize(text) && MayBePickle(text)) {
    throw Error("this is a pickle. {}", PickleAdvice(place));
  }
  return Safetensors::Parse(bytes);
}

[[noreturn]] void RefuseForNoWeights(PretrainedFolder& folder, bool has_head) {
  // To look for a pickle on the hub would be to download it.
  if (folder.on_hub()) {
    const std::string& place = folder.place();
    const size_t begin = place.find(':') + 1;
    throw Error("it has no model.safetensors, so its weights are probably a pickle. {}",
                PickleAdvice(place.substr(begin, place.find('@') - begin), has_head));
  }
  for (const char* pickle : {"pytorch_model.bin", "pytorch_model.bin.index.json"}) {
    if (folder.Find(pickle)) {
      throw Error("its weights are a pickle, {}. {}", pickle,
                  PickleAdvice(folder.place(), has_head));
    }
  }
  throw Error(
      "it has neither model.safetensors nor model.safetensors.index.json. Copy the whole folder.");
}

}  // namespace

PretrainedTensors PretrainedTensors::OfModel(PretrainedFolder& folder, bool has_head) {
  PretrainedTensors tensors;
  if (tensors.AddFile(folder, "model.safetensors")) return tensors;
  const std::optional<JsonObject> index = folder.ReadJson("model.safetensors.index.json");
  if (!index) RefuseForNoWeights(folder, has_head);

  const JsonObject weight_map = index->Object("weight_map");
  std::set<std::string> shards;
  for (const std::string& name : weight_map.Keys()) shards.insert(weight_map.Text(name, ""));
  if (shards.empty() || shards.size() > kMostShards) {
    index->Refuse("weight_map", fmt::format("it must name from 1 to {} files.", kMostShards));
  }
  for (const std::string& shard : shards) {
    if (!tensors.AddFile(folder, shard)) {
      throw Error("{} lists {}, which is missing. Copy the whole folder.", index->file_name(),
                  Excerpt(shard));
    }
  }
  return tensors;
}

bool PretrainedTensors::AddFile(PretrainedFolder& folder, const std::string& file) {
  const std::optional<SharedBytes> bytes = folder.Map(file);
  if (!bytes) return false;
  Safetensors stored = At(file, [&] { return ParseWeights(*bytes, folder.place()); });
  for (Safetensors::Tensor& tensor : stored.tensors) {
    const std::string name = WithOldWeightNormName(tensor.name);
    const auto [entry, is_new] = entries_.emplace(name, Entry{std::move(tensor), file});
    if (!is_new) {
      throw Error("the tensor {} is in {}, and again in {}. Save the model anew.",
                  QuoteTensorName(name), entry->second.file, file);
    }
  }
  if (files_.empty()) path_ = folder.Find(file).value_or("");
  files_.push_back(*bytes);
  return true;
}

void PretrainedTensors::Overlay(const PretrainedTensors& other) {
  for (const auto& [name, entry] : other.entries_) entries_[name] = entry;
  files_.insert(files_.end(), other.files_.begin(), other.files_.end());
}

void PretrainedTensors::KeepModule(const std::string& module) {
  const std::string prefix = module + ".";
  const auto is_outside = [&](const auto& entry) { return !entry.first.starts_with(prefix); };
  if (std::ranges::all_of(entries_, is_outside)) {
    for (auto& [name, entry] : std::exchange(entries_, {})) {
      entries_.emplace(prefix + name, std::move(entry));
    }
  }
  std::erase_if(entries_, is_outside);
}

std::vector<std::string> PretrainedTensors::Names() const {
  std::vector<std::string> names;
  names.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) names.push_back(name);
  return names;
}

const std::vector<int64_t>* PretrainedTensors::FindShape(const std::string& name) const {
  const auto found = entries_.find(name);
  return found != entries_.end() ? &found->second.tensor.shape : nullptr;
}

void PretrainedTensors::Require(const std::string& name, const std::vector<int64_t>& shape) const {
  constexpr std::string_view kCure = "Take config.json and the weights from the same model.";
  const auto found = entries_.find(name);
  if (found == entries_.end()) {
    throw Error("it lacks the tensor {}, which config.json calls for. {}", name, kCure);
  }
  const auto& [tensor, file] = found->second;
  if (tensor.shape != shape) {
    throw Error("{}: the tensor {} has the shape {}, but config.json calls for {}. {}", file, name,
                Excerpt(fmt::format("{}", tensor.shape)), shape, kCure);
  }
  if (tensor.dtype != "F32" && tensor.dtype != "F16" && tensor.dtype != "BF16") {
    throw Error("{}: the tensor {} is {}. Save the model as F32, F16 or BF16.", file, name,
                tensor.dtype);
  }
}

void PretrainedTensors::Read(const std::string& name, std::span<float> values) const {
  const Safetensors::Tensor& tensor = entries_.at(name).tensor;
  if (tensor.dtype == "F32") {
    std::memcpy(values.data(), tensor.data.data(), values.size_bytes());
  } else if (tensor.dtype == "F16") {
    Widen<FromF16>(tensor.data.data(), values);
  } else {
    Widen<FromBf16>(tensor.data.data(), values);
  }
  ReleaseMappedPages(std::as_bytes(tensor.data.span()));
}

void PretrainedTensors::RequireIntact() const {
  for (const SharedBytes& file : files_) RequireMappingIntact(file.data());
}

std::string QuoteTensorName(const std::string& name) {
  constexpr size_t kLongest = 200;
  const auto is_visible = [](char c) { return c > ' ' && c <= '~'; };
  return name.size() <= kLongest && std::ranges::all_of(name, is_visible) ? name : Excerpt(name);
}

std::string PickleAdvice(const std::string& source, bool has_head) {
  return fmt::format(
      "A pickle can run code, so Ossicle never opens one. If you trust it, convert it with "
      "transformers, and use the folder \"converted\":\n"
      "  python -c 'import sys, transformers as t; [c.from_pretrained(sys.argv[1])"
      ".save_pretrained(\"converted\") for c in ({})]' {}",
      has_head ? "t.AutoModelForCTC, t.AutoProcessor" : "t.AutoModel, t.AutoFeatureExtractor",
      ShellQuoted(source));
}

bool MayBePickle(std::string_view start) {
  const bool has_protocol =
      start.size() > 1 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5;
  return has_protocol || start.starts_with("PK\3\4");
}

}  // namespace ossicle
