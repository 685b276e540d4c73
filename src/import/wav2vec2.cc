// wav2vec 2.0, of which XLS-R and MMS are configurations, and HuBERT.

#include <fmt/format.h>

#include "import/pretrained-families.h"

namespace ossicle {
namespace {

constexpr int kMostConvolutions = 32;

/// Where HuBERT's configuration can differ.
struct Variant {
  std::string prefix;  ///< of the tensors' names
  bool projection_norm = true;
  bool position_batch_norm = false;
};

ModelPlan PlanFrontEnd(const JsonObject& extractor) {
  RequireExtractorType(extractor, "Wav2Vec2FeatureExtractor");
  extractor.Int("feature_size", 1, 1, 1);
  PipelineOptions pipeline;
  pipeline.keep_pauses = kNaturalPauseSeconds;
  if (extractor.Flag("do_normalize", true)) {
    pipeline.cmvn = CmvnScope::kUtterance;
    pipeline.variance_epsilon = 1e-7F;
  }
  return {fmt::format("# waveform\n--sample-frequency={}\n", ReadSampleRate(extractor)), pipeline,
          NetworkPlan(/*input_dim=*/1)};
}

void AddLayerNorm(const std::string& theirs, NetworkPlan& plan) {
  plan.AddLine("<LayerNorm>", plan.dim());
  plan.MapNorm("", theirs, plan.dim());
}

void AddFeatureEncoder(const JsonObject& config, const Variant& variant, NetworkPlan& plan) {
  const std::vector<int> dims = config.Ints("conv_dim", std::vector(7, 512), 1, kWidestLayer);
  if (dims.empty() || dims.size() > kMostConvolutions) {
    config.Refuse("conv_dim", fmt::format("it must have from 1 to {} widths.", kMostConvolutions));
  }
  const auto read_sizes = [&](const std::string& key, std::vector<int> otherwise) {
    std::vector<int> sizes = config.Ints(key, std::move(otherwise), 1, kLongestKernel);
    if (sizes.size() != dims.size()) {
      config.Refuse(key, fmt::format("conv_dim is a list of {}.", dims.size()));
    }
    return sizes;
  };
  const std::vector<int> kernels = read_sizes("conv_kernel", {10, 3, 3, 3, 3, 2, 2});
  const std::vector<int> strides = read_sizes("conv_stride", {5, 2, 2, 2, 2, 2, 2});
  const bool has_bias = config.Flag("conv_bias", false);
  const std::string norm = config.Text("feat_extract_norm", "group");
  if (norm != "group" && norm != "layer") {
    config.Refuse("feat_extract_norm", "it must be group or layer.");
  }

  for (size_t i = 0; i < dims.size(); ++i) {
    const std::string theirs =
        fmt::format("{}.feature_extractor.conv_layers.{}", variant.prefix, i);
    const int channels = plan.dim();
    plan.AddLine("<Conv1d>", dims[i],
                 fmt::format("<Kernel> {} <Stride> {} <Padding> 0,0 <Bias> {}", kernels[i],
                             strides[i], has_bias ? "T" : "F"));
    plan.MapKernel("", theirs + ".conv", {dims[i], channels, kernels[i]});
    if (has_bias) plan.Map("bias", {theirs + ".conv.bias"}, {dims[i]});
    if (norm == "layer") {
      AddLayerNorm(theirs + ".layer_norm", plan);
    } else if (i == 0) {
      plan.AddLine("<GroupNorm>", dims[i], fmt::format("<Groups> {}", dims[i]));
      plan.MapNorm("", theirs + ".layer_norm", dims[i]);
    }
    plan.AddLine(ReadActivation(config, "feat_extract_activation", "gelu").marker, dims[i]);
  }
}

void AddProjection(const JsonObject& config, const Variant& variant, NetworkPlan& plan) {
  const std::string theirs = variant.prefix + ".feature_projection";
  if (variant.projection_norm) AddLayerNorm(theirs + ".layer_norm", plan);
  const int channels = plan.dim();
  plan.AddLine("<AffineTransform>", config.Int("hidden_size", 768, 1, kWidestLayer));
  plan.MapAffine("", {theirs + ".projection"}, {plan.dim(), channels});
  plan.AddDropout(ReadDropoutRate(config, "feat_proj_dropout", 0));
}

void AddPositions(const JsonObject& config, const Variant& variant, NetworkPlan& plan) {
  const std::string theirs = variant.prefix + ".encoder.pos_conv_embed";
  const int dim = plan.dim();
  const int kernel = config.Int("num_conv_pos_embeddings", 128, 1, kLongestKernel);
  const int groups = ReadDivisor(config, "num_conv_pos_embedding_groups", 16, dim);
  plan.NameLine("projection");
  if (variant.position_batch_norm) {
    plan.AddLine("<BatchNorm>", dim);
    plan.MapBatchNorm("", theirs + ".batch_norm", dim);
  }
  // To drop the last frame of an even kernel is to pad one frame less after the input.
  plan.AddLine("<Conv1d>", dim,
               fmt::format("<Kernel> {} <Padding> {},{} <Groups> {}", kernel, kernel / 2,
                           (kernel - 1) / 2, groups));
  if (variant.position_batch_norm) {
    plan.MapKernel("", theirs + ".conv", {dim, dim / groups, kernel});
  } else {
    plan.MapNormalizedKernel(theirs + ".conv", {dim, dim / groups, kernel});
  }
  plan.Map("bias", {theirs + ".conv.bias"}, {dim});
  plan.AddLine(ReadActivation(config, "feat_extract_activation", "gelu").marker, dim);
  plan.AddLine("<Add>", dim, "<From> projection");
}

void AddEncoder(const JsonObject& config, const Variant& variant, NetworkPlan& plan) {
  const int dim = plan.dim();
  const int hidden = config.Int("intermediate_size", 3072, 1, kWidestLayer);
  const int num_blocks = config.Int("num_hidden_layers", 12, 1, kMostBlocks);
  const bool norm_first = config.Flag("do_stable_layer_norm", false);
  const double dropout = ReadDropoutRate(config, "hidden_dropout", 0.1);
  // Only blocks whose norms come first have adapters, whatever the key says.
  const bool has_adapter = norm_first && config.Has("adapter_attn_dim");
  const int adapter = has_adapter ? config.Int("adapter_attn_dim", 0, 1, kWidestLayer) : 0;
  std::string settings = fmt::format(
      "<Heads> {} <HiddenDim> {} <NormFirst> {} <Activation> {} <DropoutRate> {}",
      ReadDivisor(config, "num_attention_heads", 12, dim), hidden, norm_first ? "T" : "F",
      ReadActivation(config, "hidden_act", "gelu").setting, dropout);
  if (has_adapter) settings += fmt::format(" <AdapterDim> {}", adapter);

  if (!norm_first) AddLayerNorm(variant.prefix + ".encoder.layer_norm", plan);
  plan.AddDropout(dropout);
  for (int i = 0; i < num_blocks; ++i) {
    const auto theirs = [&](const char* name) {
      return fmt::format("{}.encoder.layers.{}.{}", variant.prefix, i, name);
    };
    plan.AddLine("<TransformerBlock>", dim, settings);
    plan.MapNorm("attention_norm", theirs("layer_norm"), dim);
    plan.MapAffine(
        "attention_input",
        {theirs("attention.q_proj"), theirs("attention.k_proj"), theirs("attention.v_proj")},
        {dim, dim});
    plan.MapAffine("attention_output", {theirs("attention.out_proj")}, {dim, dim});
    plan.MapNorm("feed_forward_norm", theirs("final_layer_norm"), dim);
    plan.MapAffine("feed_forward_input", {theirs("feed_forward.intermediate_dense")},
                   {hidden, dim});
    plan.MapAffine("feed_forward_output", {theirs("feed_forward.output_dense")}, {dim, hidden});
    if (!has_adapter) continue;
    plan.MapNorm("adapter_norm", theirs("adapter_layer.norm"), dim);
    plan.MapAffine("adapter_input", {theirs("adapter_layer.linear_1")}, {adapter, dim});
    plan.MapAffine("adapter_output", {theirs("adapter_layer.linear_2")}, {dim, adapter});
  }
  if (norm_first) AddLayerNorm(variant.prefix + ".encoder.layer_norm", plan);
}

ModelPlan PlanVariant(const JsonObject& config, const JsonObject& extractor, CtcHead head,
                      const Variant& variant) {
  // These are convolutions after the encoder, and not the adapters of MMS.
  config.RequireOff("add_adapter");
  if (static_cast<float>(config.Number("layer_norm_eps", 1e-5)) != 1e-5F) {
    config.Refuse("layer_norm_eps", "Ossicle implements only 1e-05.");
  }
  ModelPlan model = PlanFrontEnd(extractor);
  NetworkPlan& plan = model.network;
  AddFeatureEncoder(config, variant, plan);
  AddProjection(config, variant, plan);
  AddPositions(config, variant, plan);
  AddEncoder(config, variant, plan);
  plan.AddDropout(ReadDropoutRate(config, "final_dropout", 0.1));
  plan.AddCtcHead("lm_head", {head.outputs, plan.dim()}, head.blank);
  plan.Ignore(variant.prefix + ".masked_spec_embed");
  return model;
}

}  // namespace

ModelPlan PlanWav2Vec2(const JsonObject& config, const JsonObject& extractor, CtcHead head) {
  return PlanVariant(config, extractor, head, {.prefix = "wav2vec2"});
}

ModelPlan PlanHubert(const JsonObject& config, const JsonObject& extractor, CtcHead head) {
  return PlanVariant(config, extractor, head,
                     {.prefix = "hubert",
                      .projection_norm = config.Flag("feat_proj_layer_norm", true),
                      .position_batch_norm = config.Flag("conv_pos_batch_norm", false)});
}

}  // namespace ossicle
