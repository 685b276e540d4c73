#include "layers/layer-syntax.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/options.h"
#include "base/text.h"
#include "layers/affine.h"
#include "layers/block-syntax.h"
#include "layers/convolution.h"
#include "layers/elementwise.h"
#include "layers/layer-keys.h"
#include "layers/normalization.h"
#include "layers/recurrent.h"

namespace ossicle {
namespace {

/// The <ParamRange> of those layers that EESEN has, where none is given.
constexpr float kEesenRange = 0.02F;

void ParseAffine(LayerLine& line, Signal input, ParseState& state) {
  state.builder.Add<AffineLayer>({input}, {.output_dim = line.TakeDim("<OutputDim>"),
                                           .init_range = TakeInitRange(line).value_or(kEesenRange),
                                           .learning = TakeLearningSettings(line)});
}

int TakeCellsPerDirection(LayerLine& line, int directions) {
  const int cells = line.TakeDim("<CellDim>");
  if (cells % directions == 0) return cells / directions;
  throw Error("<CellDim> counts both directions, so it must be even, not {}.", cells);
}

/// Of EESEN's kinds of dropout we have one. No score depends on the others, so they only warn.
void ParseEesenDropout(LayerLine& line, Signal input, ParseState& state) {
  if (const float rate = TakeDropoutRate(line, "<ForwardDropoutFactor>", 0); rate > 0) {
    state.builder.Add<DropoutLayer>({input}, {rate});
  }
  std::vector<std::string> unsupported;
  if (line.TakeNumber("<RecurrentDropoutFactor>", 0) != 0) {
    unsupported.emplace_back("<RecurrentDropoutFactor>");
  }
  for (const char* key : {"<ForwardSequenceDropout>", "<TwiddleForward>"}) {
    if (line.TakeFlag(key, false)) unsupported.emplace_back(key);
  }
  // These only choose how a factor above applies.
  for (const char* key : {"<ForwardTimeStepDropout>", "<RecurrentTimeStepDropout>",
                          "<RecurrentSequenceDropout>", "<RNNDrop>", "<NoMemLossDropout>"}) {
    line.TakeFlag(key, false);
  }
  if (unsupported.empty()) return;
  state.warnings.push_back(
      fmt::format("{}: training cannot honour {}. Of EESEN's kinds of dropout it has only "
                  "<ForwardDropoutFactor>, with a new mask at each frame.",
                  state.place, Join(unsupported, " or ")));
}

template <int kDirections>
void ParseLstm(LayerLine& line, Signal input, ParseState& state) {
  const RecurrentLayer::Options options = {.cell = Cell::kLstm,
                                           .directions = kDirections,
                                           .cells = TakeCellsPerDirection(line, kDirections),
                                           .peepholes = line.TakeFlag("<Peepholes>", true),
                                           .forget_bias = line.TakeNumber("<FgateBias>", 0),
                                           .init_range = TakeInitRange(line).value_or(kEesenRange),
                                           .learning = TakeLearningSettings(line)};
  ParseEesenDropout(line, state.builder.Add<RecurrentLayer>({input}, options), state);
}

template <int kDirections>
void ParseGru(LayerLine& line, Signal input, ParseState& state) {
  const int cells = TakeCellsPerDirection(line, kDirections);
  state.builder.Add<RecurrentLayer>(
      {input}, {.cell = Cell::kGru,
                .directions = kDirections,
                .cells = cells,
                .init_range = TakeInitRange(line).value_or(1 / std::sqrt(cells)),
                .learning = TakeLearningSettings(line)});
}

void AddConvolution(ConvolutionLayer::Options options, LayerLine& line, Signal input,
                    ParseState& state) {
  options.groups = line.TakeCount("<Groups>", 1, options.filters, 1);
  options.bias = line.TakeFlag("<Bias>", true);
  options.init_range = TakeInitRange(line);
  options.learning = TakeLearningSettings(line);
  state.builder.Add<ConvolutionLayer>({input}, options);
}

/// A window that lay wholly in the padding would see nothing of the utterance.
Axis WithPadding(Axis axis, std::string_view padding) {
  const std::vector<std::string_view> sides = Split(padding, ',');
  axis.pad_before = TryParse<int>(sides.front()).value_or(-1);
  axis.pad_after = TryParse<int>(sides.back()).value_or(-1);
  const auto [least, most] = std::minmax(axis.pad_before, axis.pad_after);
  if (sides.size() == 2 && least >= 0 && most < axis.span()) return axis;
  throw Error(
      "<Padding> must be the frames before and after, such as 2,0, each from 0 to {}, not \"{}\".",
      axis.span() - 1, Excerpt(padding));
}

void ParseConv1d(LayerLine& line, Signal input, ParseState& state) {
  const int filters = line.TakeDim("<OutputDim>");
  Axis time = TakeAxes(line, 1)[0];
  if (const auto padding = line.Take("<Padding>")) time = WithPadding(time, *padding);
  AddConvolution({.filters = filters, .time = time}, line, input, state);
}

void ParseConv2d(LayerLine& line, Signal input, ParseState& state) {
  const int output_dim = line.TakeDim("<OutputDim>");
  const std::vector<Axis> axes = TakeAxes(line, 2);
  const ConvolutionLayer::Options options = {
      .filters = line.TakeDim("<Channels>"), .time = axes[0], .frequency = axes[1]};
  const int64_t bins = options.WindowOver(state.builder.topology().ShapeOf(input)).output_bins();
  if (bins * options.filters != output_dim) {
    throw Error("<OutputDim> is {}, but {} bins of {} channels make {}.", output_dim, bins,
                options.filters, bins * options.filters);
  }
  AddConvolution(options, line, input, state);
}

void ParseSplice(LayerLine& line, Signal input, ParseState& state) {
  const int output_dim = line.TakeDim("<OutputDim>");
  const int left = line.TakeCount("<LeftContext>", 0, kMaxKernel, 0);
  const int right = line.TakeCount("<RightContext>", 0, kMaxKernel, 0);
  const Axis time = {.kernel = left + 1 + right,
                     .stride = line.TakeCount("<Stride>", 1, kMaxStride, 1),
                     .pad_before = left,
                     .pad_after = right};
  const int input_dim = state.builder.topology().DimOf(input);
  if (time.kernel * input_dim != output_dim) {
    throw Error("<OutputDim> is {}, but {} frames of {} make {}.", output_dim, time.kernel,
                input_dim, time.kernel * input_dim);
  }
  state.builder.Add<SpliceLayer>({input}, time);
}

template <typename Norm>
void ParseNorm(LayerLine& line, Signal input, ParseState& state) {
  RequireSameDims(line);
  state.builder.Add<Norm>({input}, TakeLearningSettings(line));
}

void ParseGroupNorm(LayerLine& line, Signal input, ParseState& state) {
  RequireSameDims(line);
  state.builder.Add<GroupNormLayer>({input},
                                    {line.TakeDim("<Groups>"), TakeLearningSettings(line)});
}

template <Activation::Kind kKind>
void ParseActivation(LayerLine& line, Signal input, ParseState& state) {
  RequireSameDims(line);
  state.builder.Add<ActivationLayer>({input}, {kKind});
}

void ParseClippedRelu(LayerLine& line, Signal input, ParseState& state) {
  RequireSameDims(line);
  const float ceiling = line.TakeNumber("<Ceiling>", 20);
  if (ceiling <= 0) throw Error("<Ceiling> must be above 0, not {}.", ceiling);
  state.builder.Add<ActivationLayer>({input}, {Activation::kRelu, ceiling});
}

void ParseGlu(LayerLine& line, Signal input, ParseState& state) {
  const int input_dim = state.builder.topology().DimOf(input);
  if (const int output_dim = line.TakeDim("<OutputDim>"); input_dim != 2 * output_dim) {
    throw Error("<Glu> halves its width, but has <InputDim> {} and <OutputDim> {}.", input_dim,
                output_dim);
  }
  state.builder.Add<GluLayer>({input}, {});
}

void ParseDropout(LayerLine& line, Signal input, ParseState& state) {
  RequireSameDims(line);
  state.builder.Add<DropoutLayer>({input}, {TakeDropoutRate(line, "<DropoutRate>", 0.5F)});
}

void ParseAdd(LayerLine& line, Signal input, ParseState& state) {
  RequireSameDims(line);
  const std::optional<std::string> name = line.Take("<From>");
  if (!name) throw Error("<Add> needs <From> and the <Name> of an earlier layer.");
  const Signal other = state.FindSignal("<From>", *name);
  const Topology& topology = state.builder.topology();
  if (topology.DimOf(other) != topology.DimOf(input)) {
    throw Error("<InputDim> is {}, but the layer that <From> names gives {}.",
                topology.DimOf(input), topology.DimOf(other));
  }
  state.builder.Add<AddLayer>({input, other}, {});
}

constexpr LayerSyntax kLayerSyntax[] = {
    {"<BiLstm>", ParseLstm<2>},
    {"<Lstm>", ParseLstm<1>},
    {"<BiGru>", ParseGru<2>},
    {"<Gru>", ParseGru<1>},
    {"<AffineTransform>", ParseAffine},
    {"<Conv1d>", ParseConv1d},
    {"<Conv2d>", ParseConv2d},
    {"<Splice>", ParseSplice},
    {"<BatchNorm>", ParseNorm<BatchNormLayer>},
    {"<LayerNorm>", ParseNorm<LayerNormLayer>},
    {"<GroupNorm>", ParseGroupNorm},
    {"<Add>", ParseAdd},
    {"<Dropout>", ParseDropout},
    {"<Sigmoid>", ParseActivation<Activation::kSigmoid>},
    {"<Tanh>", ParseActivation<Activation::kTanh>},
    {"<Relu>", ParseActivation<Activation::kRelu>},
    {"<ClippedRelu>", ParseClippedRelu},
    {"<Gelu>", ParseActivation<Activation::kGelu>},
    {"<Silu>", ParseActivation<Activation::kSilu>},
    {"<Glu>", ParseGlu},
    {"<Attention>", ParseAttention},
    {"<ConvBlock>", ParseConvBlock},
    {"<TransformerBlock>", ParseTransformerBlock},
    {"<ConformerBlock>", ParseConformerBlock},
};

}  // namespace

Signal ParseState::FindSignal(std::string_view key, const std::string& name) const {
  if (const auto found = names.find(name); found != names.end()) return found->second;
  throw Error("{} is \"{}\", but no earlier layer has that <Name>.", key, Excerpt(name));
}

const LayerSyntax& FindLayerSyntax(std::string_view marker) {
  // EESEN has separate layers for batches; ours serve both.
  if (marker == "<BiLstmParallel>") marker = "<BiLstm>";
  if (marker == "<LstmParallel>") marker = "<Lstm>";
  std::string known;
  for (const LayerSyntax& syntax : kLayerSyntax) {
    if (syntax.marker == marker) return syntax;
    known += fmt::format("{}, ", syntax.marker);
  }
  throw Error("\"{}\" is not a layer. Use one of {}<Softmax>.", Excerpt(marker), known);
}

void RequireSameDims(LayerLine& line) {
  const int input_dim = line.TakeDim("<InputDim>");
  const int output_dim = line.TakeDim("<OutputDim>");
  if (input_dim == output_dim) return;
  throw Error("{} keeps its width, but has <InputDim> {} and <OutputDim> {}.", line.marker(),
              input_dim, output_dim);
}

}  // namespace ossicle
