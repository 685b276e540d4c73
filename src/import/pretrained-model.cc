#include "import/pretrained-model.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <functional>

#include "base/progress.h"
#include "base/text.h"
#include "import/model-cache.h"
#include "import/pretrained-families.h"
#include "import/pretrained-tokenizer.h"

namespace ossicle {
namespace {

constexpr std::string_view kSearchDefaults = "--prior-scale=0\n--lm-weight=0.1\n--unk-penalty=-8";

struct Family {
  const char* model_type;
  const char* architecture;
  const char* tokenizer_class;
  const char* encoder;  ///< its module, if it is also published without a CTC head
  CtcHead default_head;
  ModelPlan (*plan)(const JsonObject& config, const JsonObject& extractor, CtcHead head);
};

constexpr Family kFamilies[] = {
    {"wav2vec2", "Wav2Vec2ForCTC", "Wav2Vec2CTCTokenizer", "wav2vec2", {32, 0}, PlanWav2Vec2},
    {"hubert", "HubertForCTC", "Wav2Vec2CTCTokenizer", "hubert", {32, 0}, PlanHubert},
    {"parakeet_ctc", "ParakeetForCTC", "ParakeetTokenizer", nullptr, {1025, 1024}, PlanParakeet},
};

JsonObject ReadConfig(PretrainedFolder& folder) {
  std::optional<JsonObject> config = folder.ReadJson("config.json");
  if (!config) {
    throw Error("it has no config.json, so it is not a model as transformers saves one.{}",
                folder.on_hub() ? "" : " Name the model's file, such as final.nnet.");
  }
  RequirePlainConfig(*config);
  return *std::move(config);
}

const Family& FindFamily(const JsonObject& config) {
  const std::string type = config.Text("model_type", "");
  const Family* family =
      std::ranges::find_if(kFamilies, [&](const Family& f) { return type == f.model_type; });
  if (family == std::end(kFamilies)) {
    config.Refuse("model_type", "Ossicle imports only wav2vec2, hubert and parakeet_ctc.");
  }
  return *family;
}

bool HasHead(const JsonObject& config, const Family& family, HeadNeed need) {
  const std::vector<std::string> architectures = config.Texts("architectures");
  if (architectures.empty() || std::ranges::count(architectures, family.architecture) > 0) {
    return true;
  }
  const bool can_be_tuned = family.encoder != nullptr;
  if (can_be_tuned && need == HeadNeed::kOptional) return false;
  throw Error(
      "config.json: architectures is {}, and not {}. It has no CTC head, so it cannot "
      "transcribe. Use a model that was fine-tuned for speech recognition{}.",
      Excerpt(architectures[0]), family.architecture,
      can_be_tuned ? ", or fine-tune this one with run_ctc.sh --fine-tune" : "");
}

JsonObject ReadFeatureExtractor(PretrainedFolder& folder) {
  if (const std::optional<JsonObject> processor = folder.ReadJson("processor_config.json")) {
    processor->RequireOff("auto_map");
    for (const char* key : {"feature_extractor", "audio_processor"}) {
      if (processor->Has(key)) return processor->Object(key);
    }
  }
  if (std::optional<JsonObject> extractor = folder.ReadJson("preprocessor_config.json")) {
    return *std::move(extractor);
  }
  throw Error(
      "neither preprocessor_config.json nor processor_config.json describes its features. Save the "
      "model's processor in its folder too.");
}

/// The adapters and CTC head of the language that was asked for. Unless one was, the model's own
/// serve, as in transformers: a file beside them may be from before the model was fine-tuned.
PretrainedTensors ReadAdapter(PretrainedFolder& folder, const JsonObject& config,
                              const PretrainedTokenizer& tokenizer) {
  PretrainedTensors adapter;
  if (folder.language().empty()) return adapter;
  const std::string file = fmt::format("adapter.{}.safetensors", folder.language());
  if (!config.Has("adapter_attn_dim")) {
    if (tokenizer.has_saved_language()) return adapter;
    config.Refuse("adapter_attn_dim", "only a model with adapters has a choice of languages.");
  }
  if (!adapter.AddFile(folder, file)) {
    if (tokenizer.has_saved_language()) return adapter;
    throw Error(
        "it has no {}. Copy that file too. If there is only adapter.{}.bin, a pickle, which "
        "Ossicle never opens, save its tensors with safetensors.torch.save_file.",
        file, folder.language());
  }
  const std::vector<int64_t>* shape = adapter.FindShape("lm_head.bias");
  if (shape == nullptr || shape->size() != 1 || shape->front() < 2 ||
      shape->front() > PretrainedTokenizer::kMostTokens) {
    throw Error("{} has no CTC head (lm_head). Is this the right file?", file);
  }
  return adapter;
}

/// A language's file must replace all that belongs to a language, and nothing else.
void RequireWholeAdapter(const PretrainedTensors& model, const PretrainedTensors& adapter) {
  if (adapter.path().empty()) return;
  const auto is_adapted = [](const std::string& name) {
    return name.starts_with("lm_head.") || name.find(".adapter_layer.") != std::string::npos;
  };
  for (const std::string& name : model.Names()) {
    if (is_adapted(name) == (adapter.FindShape(name) != nullptr)) continue;
    throw Error("{} {} the tensor {}. Take it from the same model.",
                std::filesystem::path(adapter.path()).filename().string(),
                is_adapted(name) ? "lacks" : "should not have", QuoteTensorName(name));
  }
}

CtcHead FindHead(const JsonObject& config, const Family& family,
                 const PretrainedTokenizer& tokenizer, const PretrainedTensors& adapter) {
  constexpr int kMost = PretrainedTokenizer::kMostTokens;
  const std::vector<int64_t>* adapted = adapter.FindShape("lm_head.bias");
  const int outputs = adapted != nullptr
                          ? static_cast<int>(adapted->front())
                          : config.Int("vocab_size", family.default_head.outputs, 2, kMost);
  int blank = tokenizer.FindBlank(outputs);
  if (blank < 0) blank = config.Int("pad_token_id", family.default_head.blank, 0, kMost);
  if (blank >= outputs) {
    config.Refuse("pad_token_id", fmt::format("the blank must be among {} outputs.", outputs));
  }
  return {outputs, blank};
}

/// What a model has beside its encoder. By default, that is nothing but the blank.
struct OutputLayer {
  CtcHead head = {.outputs = 1, .blank = 0};
  std::vector<std::string> units;
  PretrainedTensors adapter;
};

OutputLayer ReadOutputLayer(PretrainedFolder& folder, const JsonObject& config,
                            const Family& family) {
  const PretrainedTokenizer tokenizer(folder, config.Has("tokenizer_class")
                                                  ? config.Text("tokenizer_class", "")
                                                  : family.tokenizer_class);
  PretrainedTensors adapter = ReadAdapter(folder, config, tokenizer);
  const CtcHead head = FindHead(config, family, tokenizer, adapter);
  return {head, tokenizer.Units(head.outputs, head.blank), std::move(adapter)};
}

/// A model that has passed every check, and of whose weights nothing has been read.
class Converter {
 public:
  Converter(PretrainedFolder& folder, HeadNeed need) {
    const JsonObject config = ReadConfig(folder);
    const Family& family = FindFamily(config);
    const bool has_head = HasHead(config, family, need);
    if (!has_head && !folder.language().empty()) {
      throw Error("it has no CTC head, so no language can be chosen. Leave out \":{}\".",
                  folder.language());
    }
    if (folder.Find("adapter_config.json")) {
      throw Error(
          "it has an adapter of PEFT (adapter_config.json), which Ossicle does not implement. Save "
          "the model after merge_and_unload().");
    }
    const JsonObject extractor = ReadFeatureExtractor(folder);
    const auto [head, units, adapter] =
        has_head ? ReadOutputLayer(folder, config, family) : OutputLayer();
    ModelPlan model = family.plan(config, extractor, head);
    plan_ = std::move(model.network);
    const Topology topology = plan_.BuildTopology();
    specs_ = topology.tensors();
    texts_.AddText("topology", topology.text());
    texts_.AddText("features", model.feature_config);
    texts_.AddText("pipeline", model.pipeline.ToConfig());
    texts_.AddText("units", Join(units, "\n"));
    texts_.AddText("prior-scale", "0");
    texts_.AddText("search-defaults", kSearchDefaults);

    // Last, so that a model on the hub is refused before its weights are downloaded.
    tensors_ = PretrainedTensors::OfModel(folder, has_head);
    if (!has_head) tensors_.KeepModule(family.encoder);
    RequireWholeAdapter(tensors_, adapter);
    tensors_.Overlay(adapter);
    plan_.Check(tensors_);
  }

  const std::string& weights_path() const { return tensors_.path(); }

  /// Changes with this folder's code, and with what other folders make of the plan.
  std::string Fingerprint() const {
    std::string text = fmt::format("{} {}\n", OSSICLE_CONVERTER_HASH, texts_.Checksum());
    for (const TensorSpec& spec : specs_) text += fmt::format("{} {}\n", spec.name, spec.shape);
    return text;
  }

  void Write(TemporaryFile& file) const {
    std::vector<ModelFile::Tensor> shapes;
    shapes.reserve(specs_.size());
    for (const TensorSpec& spec : specs_) shapes.push_back({spec.name, spec.shape, {}});
    Progress progress;
    double done = 0;
    std::vector<float> values;
    texts_.WriteComputed(file, shapes, [&](size_t i) {
      progress.Show(done / static_cast<double>(NumValues()), "converting");
      plan_.Compute(specs_[i], tensors_, values);
      done += static_cast<double>(values.size());
      return std::span<const float>(values);
    });
    tensors_.RequireIntact();
  }

  ModelFile InMemory() const {
    std::vector<float> weights;
    weights.reserve(NumValues());
    std::vector<float> values;
    for (const TensorSpec& spec : specs_) {
      plan_.Compute(spec, tensors_, values);
      weights.insert(weights.end(), values.begin(), values.end());
    }
    tensors_.RequireIntact();
    const SharedFloats shared = std::move(weights);
    ModelFile file = texts_;
    for (const TensorSpec& spec : specs_) {
      file.AddTensor({spec.name, spec.shape, shared.Slice(spec.offset, spec.size())});
    }
    return file;
  }

 private:
  int64_t NumValues() const { return specs_.back().offset + specs_.back().size(); }

  NetworkPlan plan_{/*input_dim=*/0};
  std::vector<TensorSpec> specs_;
  ModelFile texts_;
  PretrainedTensors tensors_;
};

ModelFile OpenThroughCache(PretrainedFolder& folder, HeadNeed head) {
  const Converter converter(folder, head);
  std::error_code ignored;
  std::string source = folder.place();
  if (!folder.on_hub()) source = std::filesystem::canonical(source, ignored);
  if (!folder.language().empty()) source += ":" + folder.language();
  std::optional<ModelFile> cached =
      OpenCachedModel({.source = source,
                       .fingerprint = converter.Fingerprint() + folder.fingerprint(),
                       .source_file = converter.weights_path()},
                      [&](TemporaryFile& file) { converter.Write(file); });
  return cached ? *std::move(cached) : converter.InMemory();
}

ModelFile WithFolder(const std::string& name,
                     const std::function<ModelFile(PretrainedFolder&)>& open) {
  try {
    PretrainedFolder folder(name);
    try {
      return open(folder);
    } catch (const Error& error) {
      if (folder.Doubt().empty()) throw;
      throw Error("{} {}", error.what(), folder.Doubt());
    }
  } catch (const Error& error) {
    // The hub's errors name the model already.
    if (std::string_view(error.what()).starts_with("hf:")) throw;
    throw Error("{}: {}", name, error.what());
  }
}

}  // namespace

bool IsPretrainedName(const std::string& name) { return PretrainedFolder::Recognize(name); }

ModelFile OpenPretrainedModel(const std::string& name, HeadNeed head) {
  return WithFolder(name, [&](PretrainedFolder& folder) { return OpenThroughCache(folder, head); });
}

ModelFile ConvertPretrainedModel(const std::string& name) {
  return WithFolder(name, [](PretrainedFolder& folder) {
    return Converter(folder, HeadNeed::kRequired).InMemory();
  });
}

}  // namespace ossicle
