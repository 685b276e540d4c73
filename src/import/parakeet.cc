// Parakeet, a FastConformer.

#include <bit>
#include <cmath>

#include "base/error.h"
#include "feat/feature-config.h"
#include "import/pretrained-families.h"

namespace ossicle {
namespace {

constexpr int kMostMelBins = 1024;
constexpr int kLongestFft = 1 << 14;

std::string PlanFeatures(const JsonObject& extractor, int num_bins) {
  RequireExtractorType(extractor, "ParakeetFeatureExtractor");
  if (extractor.Int("feature_size", 80, 1, kMostMelBins) != num_bins) {
    extractor.Refuse("feature_size", fmt::format("config.json has {} num_mel_bins.", num_bins));
  }
  const int rate = ReadSampleRate(extractor);
  const int fft_size = extractor.Int("n_fft", 512, 2, kLongestFft);
  const int length = extractor.Int("win_length", 400, 2, kLongestFft);
  const int shift = extractor.Int("hop_length", 160, 1, kLongestFft);
  if (fft_size % 2 != 0 || fft_size < length) {
    extractor.Refuse("n_fft", "it must be even, and at least win_length.");
  }
  const double preemphasis =
      extractor.IsNull("preemphasis") ? 0 : extractor.Number("preemphasis", 0.97);
  if (preemphasis < 0 || preemphasis > 1)
    extractor.Refuse("preemphasis", "it must be from 0 to 1.");

  std::string config = fmt::format(
      "# fbank\n--sample-frequency={}\n--dither=0\n--full-scale=1\n--frame-length={}\n"
      "--frame-shift={}\n--fft-size={}\n--center-frames=true\n--remove-dc-offset=false\n"
      "--preemphasis-coefficient={}\n--preemphasize-signal=true\n--window-type=hanning\n"
      "--num-mel-bins={}\n--low-freq=0\n--mel-filters=slaney\n--log-offset={}\n",
      rate, 1000.0 * length / rate, 1000.0 * shift / rate, fft_size, preemphasis, num_bins,
      0x1p-24F);
  const FeatureOptions options = ParseFeatureConfig(config, extractor.file_name());
  constexpr std::string_view kInexact = "Ossicle cannot state that exactly in milliseconds.";
  if (options.FrameLength() != length) extractor.Refuse("win_length", kInexact);
  if (options.FrameShift() != shift) extractor.Refuse("hop_length", kInexact);
  At(extractor.file_name(), [&] { options.Check(); });
  return config;
}

/// An even one is padded otherwise than ours.
int ReadOddKernel(const JsonObject& config, const std::string& key, int otherwise) {
  const int kernel = config.Int(key, otherwise, 1, kLongestKernel);
  if (kernel % 2 == 0) config.Refuse(key, "Ossicle implements only odd kernels here.");
  return kernel;
}

void AddSubsampling(const JsonObject& config, NetworkPlan& plan) {
  const int factor = config.Int("subsampling_factor", 8, 2, 64);
  if (!std::has_single_bit<unsigned>(factor)) {
    config.Refuse("subsampling_factor", "it must be a power of 2.");
  }
  const int channels = config.Int("subsampling_conv_channels", 256, 1, kWidestLayer);
  const int kernel = ReadOddKernel(config, "subsampling_conv_kernel_size", 3);
  const int stride = config.Int("subsampling_conv_stride", 2, 1, kLongestKernel);
  const char* activation = ReadActivation(config, "subsampler_hidden_act", "relu").marker;

  int bins = plan.dim();
  int module = 0;  // PyTorch counts the activations too.
  const auto add_convolution = [&](int size, int step, int inputs, int groups) {
    const std::string theirs = fmt::format("encoder.subsampling.layers.{}", module++);
    bins = (bins + step - 1) / step;
    plan.AddLine("<Conv2d>", bins * channels,
                 fmt::format("<Channels> {0} <Kernel> {1}x{1} <Stride> {2}x{2} <Groups> {3}",
                             channels, size, step, groups));
    plan.MapKernel("", theirs, {channels, inputs / groups, size, size});
    plan.Map("bias", {theirs + ".bias"}, {channels});
  };
  for (int reached = 1; reached < factor; reached *= 2, ++module) {
    if (reached == 1) {
      add_convolution(kernel, stride, /*inputs=*/1, /*groups=*/1);
    } else {
      add_convolution(kernel, stride, /*inputs=*/channels, /*groups=*/channels);
      add_convolution(1, 1, /*inputs=*/channels, /*groups=*/1);
    }
    plan.AddLine(activation, plan.dim());
  }

  const int dim = config.Int("hidden_size", 1024, 2, kWidestLayer);
  if (dim % 2 != 0) config.Refuse("hidden_size", "relative positions need an even width.");
  plan.AddLine("<AffineTransform>", dim);
  plan.MapAffine("", {"encoder.subsampling.linear"}, {dim, int64_t{channels} * bins});
  plan.Then("weight", Transpose({dim, channels, bins}, {0, 2, 1}));  // Our channels run fastest.
  if (config.Flag("scale_input", true)) {
    for (const char* tensor : {"weight", "bias"}) {
      plan.Then(tensor, Scale(std::sqrt(static_cast<float>(dim))));
    }
  }
}

int ReadHeads(const JsonObject& config, int dim) {
  const int heads = ReadDivisor(config, "num_attention_heads", 8, dim);
  if (config.Int("num_key_value_heads", heads, 1, kWidestLayer) != heads) {
    config.Refuse("num_key_value_heads", "Ossicle implements only num_attention_heads of them.");
  }
  if (config.Int("head_dim", dim / heads, 1, kWidestLayer) != dim / heads) {
    config.Refuse("head_dim", "Ossicle implements only hidden_size / num_attention_heads.");
  }
  return heads;
}

void AddBlocks(const JsonObject& config, NetworkPlan& plan) {
  const int dim = plan.dim();
  const int heads = ReadHeads(config, dim);
  const int hidden = config.Int("intermediate_size", 4096, 1, kWidestLayer);
  const int kernel = ReadOddKernel(config, "conv_kernel_size", 9);
  const int num_blocks = config.Int("num_hidden_layers", 24, 1, kMostBlocks);
  const bool bias = config.Flag("attention_bias", true);  // The feed-forward parts follow it too.
  const bool convolution_bias = config.Flag("convolution_bias", true);
  const double dropout = ReadDropoutRate(config, "dropout", 0.1);
  const std::string settings =
      fmt::format("<Heads> {} <HiddenDim> {} <Kernel> {} <Activation> {} <DropoutRate> {}", heads,
                  hidden, kernel, ReadActivation(config, "hidden_act", "silu").setting, dropout);

  plan.AddDropout(dropout);
  for (int i = 0; i < num_blocks; ++i) {
    const auto theirs = [&](const std::string& name) {
      return fmt::format("encoder.layers.{}.{}", i, name);
    };
    plan.AddLine("<ConformerBlock>", dim, settings);
    for (const std::string part : {"feed_forward1", "feed_forward2"}) {
      plan.MapNorm(part + "_norm", theirs("norm_" + part), dim);
      plan.MapAffine(part + "_input", {theirs(part + ".linear1")}, {hidden, dim}, bias);
      plan.MapAffine(part + "_output", {theirs(part + ".linear2")}, {dim, hidden}, bias);
    }

    plan.MapNorm("attention_norm", theirs("norm_self_att"), dim);
    plan.MapAffine(
        "attention_input",
        {theirs("self_attn.q_proj"), theirs("self_attn.k_proj"), theirs("self_attn.v_proj")},
        {dim, dim}, bias);
    plan.Map("attention.position_weight", {theirs("self_attn.relative_k_proj.weight")}, {dim, dim});
    plan.Map("attention.content_bias", {theirs("self_attn.bias_u")}, {heads, dim / heads});
    plan.Map("attention.position_bias", {theirs("self_attn.bias_v")}, {heads, dim / heads});
    plan.MapAffine("attention_output", {theirs("self_attn.o_proj")}, {dim, dim}, bias);

    plan.MapNorm("convolution_norm", theirs("norm_conv"), dim);
    plan.MapAffine("convolution_input", {theirs("conv.pointwise_conv1")},
                   {int64_t{2} * dim, dim, 1}, convolution_bias);
    plan.MapKernel("depthwise", theirs("conv.depthwise_conv"), {dim, 1, kernel});
    plan.Map("depthwise.bias",
             convolution_bias ? std::vector{theirs("conv.depthwise_conv.bias")}
                              : std::vector<std::string>(),
             {dim});
    plan.MapBatchNorm("batch_norm", theirs("conv.norm"), dim);
    plan.MapAffine("convolution_output", {theirs("conv.pointwise_conv2")}, {dim, dim, 1},
                   convolution_bias);

    plan.MapNorm("final_norm", theirs("norm_out"), dim);
  }
}

}  // namespace

ModelPlan PlanParakeet(const JsonObject& config, const JsonObject& extractor, CtcHead head) {
  const JsonObject encoder = config.Object("encoder_config");
  RequirePlainConfig(encoder);
  if (encoder.Text("model_type", "parakeet_encoder") != "parakeet_encoder") {
    encoder.Refuse("model_type", "Ossicle implements only parakeet_encoder.");
  }
  const int num_bins = encoder.Int("num_mel_bins", 80, 1, kMostMelBins);
  ModelPlan model{PlanFeatures(extractor, num_bins), {}, NetworkPlan(num_bins)};
  model.pipeline.cmvn = CmvnScope::kUtterance;
  model.pipeline.unbiased_variance = true;
  model.pipeline.stddev_epsilon = 1e-5F;
  model.pipeline.keep_pauses = kNaturalPauseSeconds;
  AddSubsampling(encoder, model.network);
  AddBlocks(encoder, model.network);
  model.network.AddCtcHead("ctc_head", {head.outputs, model.network.dim(), 1}, head.blank);
  return model;
}

}  // namespace ossicle
