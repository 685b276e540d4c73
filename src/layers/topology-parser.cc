#include "layers/topology-parser.h"

#include <algorithm>
#include <limits>
#include <sstream>

#include "base/line-reader.h"
#include "base/text.h"

namespace ossicle {
namespace {

constexpr int kMostLayers = 100'000;

struct LayerKind {
  std::string_view marker;
  std::unique_ptr<Layer> (*make)(LayerLine&);
};

constexpr LayerKind kLayerKinds[] = {
    {"<BiLstm>", [](LayerLine& line) { return NewRecurrentLayer(line, Cell::kLstm, 2); }},
    {"<Lstm>", [](LayerLine& line) { return NewRecurrentLayer(line, Cell::kLstm, 1); }},
    {"<BiGru>", [](LayerLine& line) { return NewRecurrentLayer(line, Cell::kGru, 2); }},
    {"<Gru>", [](LayerLine& line) { return NewRecurrentLayer(line, Cell::kGru, 1); }},
    {"<AffineTransform>", NewAffineLayer},
    {"<Conv1d>", NewConv1dLayer},
    {"<Conv2d>", NewConv2dLayer},
    {"<Splice>", NewSpliceLayer},
    {"<BatchNorm>", NewBatchNormLayer},
    {"<LayerNorm>", NewLayerNormLayer},
    {"<Add>", NewAddLayer},
    {"<Dropout>", NewDropoutLayer},
    {"<Sigmoid>", [](LayerLine& line) { return NewActivationLayer(line, {Activation::kSigmoid}); }},
    {"<Tanh>", [](LayerLine& line) { return NewActivationLayer(line, {Activation::kTanh}); }},
    {"<Relu>", [](LayerLine& line) { return NewActivationLayer(line, {Activation::kRelu}); }},
    {"<ClippedRelu>", NewClippedReluLayer},
};

/// EESEN has separate layers for batches; ours serve both.
std::string_view UsualMarker(std::string_view marker) {
  return marker == "<BiLstmParallel>" ? "<BiLstm>" : marker == "<LstmParallel>" ? "<Lstm>" : marker;
}

const LayerKind& FindKind(std::string_view marker) {
  std::string known;
  for (const LayerKind& kind : kLayerKinds) {
    if (kind.marker == UsualMarker(marker)) return kind;
    known += fmt::format("{}, ", kind.marker);
  }
  throw Error("\"{}\" is not a layer. Use one of {}<ConvBlock>, <Softmax>.", Excerpt(marker),
              known);
}

/// Those of `keys` that the line has, with their values, for a layer that it stands for.
std::string HandOn(LayerLine& line, std::initializer_list<const char*> keys) {
  std::string settings;
  for (const char* key : keys) {
    if (const auto value = line.Take(key)) settings += fmt::format(" {} {}", key, *value);
  }
  return settings;
}

}  // namespace

Topology Topology::Parse(std::string_view text, const std::string& name) {
  TopologyParser parser;
  std::istringstream stream{std::string(text)};
  LineReader reader(stream, name);
  reader.ForEach([&](std::string_view line) {
    line = Trim(line.substr(0, line.find('#')));
    if (line.empty() || line == "<Nnet>" || line == "</Nnet>") return;
    parser.Append(LayerLine(line), reader.Place());
  });
  return std::move(parser).Finish(name);
}

void TopologyParser::Append(LayerLine line, const std::string& place) {
  if (ended_) throw Error("{} follows <Softmax>, which must come last.", Excerpt(line.marker()));
  topology_.text_ += line.text() + "\n";
  const std::string_view marker = UsualMarker(line.marker());
  if (marker == "<Softmax>") {
    if (TakeInput(line) != LastSignal()) throw Error("<Softmax> must read the layer before it.");
    RequireSameDims(line.marker(), line.TakeDim("<InputDim>"), line.TakeDim("<OutputDim>"));
    ended_ = true;
    return line.RequireAllTaken();
  }

  topology_.line_markers_.emplace_back(marker == "<ConvBlock>" ? marker : FindKind(marker).marker);
  places_.push_back(place);
  const int input = TakeInput(line);
  if (marker == "<ConvBlock>") {
    AddConvBlock(line, input);
  } else if (marker == "<Add>") {
    const std::optional<std::string> name = line.Take("<From>");
    if (!name) throw Error("<Add> needs <From> and the <Name> of an earlier layer.");
    AddLayer(line, input, FindSignal("<From>", *name));
  } else {
    AddLayer(line, input);
  }
  if (marker == "<BiLstm>" || marker == "<Lstm>") TakeEesenDropout(line, place);
  if (const auto name = line.Take("<Name>"); name && !names_.emplace(*name, LastSignal()).second) {
    throw Error("the name \"{}\" is taken. Choose another.", Excerpt(*name));
  }
  line.RequireAllTaken();
}

Topology TopologyParser::Finish(const std::string& name) && {
  if (topology_.text_.empty()) throw Error("{} has no layers. net-topology can write it.", name);
  if (!ended_) {
    throw Error("{0} must end with the line `<Softmax> <InputDim> {1} <OutputDim> {1}`.", name,
                topology_.output_dim());
  }
  std::vector<bool> is_read(LastSignal() + 1);
  for (const Topology::Entry& entry : topology_.layers_) {
    is_read[entry.input] = true;
    if (entry.shortcut != Topology::kNoSignal) is_read[entry.shortcut] = true;
  }
  for (int signal = 1; signal < LastSignal(); ++signal) {
    if (is_read[signal]) continue;
    throw Error("{}: no layer reads this one. Remove it, or give it a <Name> for a later <Add>.",
                places_[topology_.layers_[signal - 1].line]);
  }
  return std::move(topology_);
}

int TopologyParser::FindSignal(const std::string& key, const std::string& name) const {
  if (const auto found = names_.find(name); found != names_.end()) return found->second;
  throw Error("{} is \"{}\", but no earlier layer has that <Name>.", key, Excerpt(name));
}

int TopologyParser::TakeInput(LayerLine& line) {
  const int dim = line.TakeDim("<InputDim>");
  if (topology_.input_dim_ == 0) topology_.input_dim_ = dim;
  const std::optional<std::string> name = line.Take("<Input>");
  const int input = name ? FindSignal("<Input>", *name) : LastSignal();
  if (dim == topology_.DimOf(input)) return input;
  throw Error("<InputDim> is {}, but {} gives {}.", dim,
              name ? fmt::format("\"{}\"", Excerpt(*name)) : "the layer before",
              topology_.DimOf(input));
}

int TopologyParser::AddLayer(LayerLine& line, int input, int shortcut) {
  const LayerKind& kind = FindKind(line.marker());
  if (input > 0) line.set_input_channels(topology_.layers_[input - 1].layer->output_channels());
  const std::shared_ptr<const Layer> layer = kind.make(line);
  const int stride = topology_.StrideOf(input) * layer->SlidingWindow().time.stride;
  if (shortcut != Topology::kNoSignal && topology_.DimOf(shortcut) != layer->input_dim()) {
    throw Error("<InputDim> is {}, but the layer that <From> names gives {}.", layer->input_dim(),
                topology_.DimOf(shortcut));
  }
  if (shortcut != Topology::kNoSignal && topology_.StrideOf(shortcut) != stride) {
    throw Error("the strides before this layer come to {}, but those before its <From> to {}.",
                stride, topology_.StrideOf(shortcut));
  }
  if (stride > kLongestStride) {
    throw Error("the strides come to {}, and {} is the most.", stride, kLongestStride);
  }
  if (layer->NumWeights() + 2 * layer->NumStatistics() >
      std::numeric_limits<int>::max() - topology_.num_values()) {
    throw Error("the network has more than 2^31 weights. Make its layers narrower.");
  }
  if (LastSignal() == kMostLayers) throw Error("the network has over {} layers.", kMostLayers);

  topology_.layers_.push_back({.layer = layer,
                               .marker = std::string(kind.marker),
                               .line = static_cast<int>(places_.size()) - 1,
                               .input = input,
                               .shortcut = shortcut,
                               .stride = stride,
                               .first_weight = topology_.num_weights_,
                               .first_statistic = topology_.num_statistics_,
                               .frozen = layer->settings().learn_rate_coef == 0});
  topology_.num_weights_ += static_cast<int>(layer->NumWeights());
  topology_.num_statistics_ += layer->NumStatistics();
  return LastSignal();
}

int TopologyParser::AddLayer(std::string_view marker, int input, int output_dim,
                             std::string_view settings, int shortcut) {
  LayerLine line(fmt::format("{} <InputDim> {} <OutputDim> {} {}", marker, topology_.DimOf(input),
                             output_dim, settings));
  return AddLayer(line, input, shortcut);
}

void TopologyParser::AddDropout(float rate) {
  if (rate == 0) return;
  AddLayer("<Dropout>", LastSignal(), topology_.output_dim(),
           fmt::format("<DropoutRate> {}", rate));
}

void TopologyParser::TakeEesenDropout(LayerLine& line, const std::string& place) {
  AddDropout(line.TakeNumber("<ForwardDropoutFactor>", 0));
  std::vector<std::string> unserved;
  if (line.TakeNumber("<RecurrentDropoutFactor>", 0) != 0) {
    unserved.emplace_back("<RecurrentDropoutFactor>");
  }
  for (const char* key : {"<ForwardSequenceDropout>", "<TwiddleForward>"}) {
    if (line.TakeFlag(key, false)) unserved.emplace_back(key);
  }
  for (const char* key : {"<ForwardTimeStepDropout>", "<RecurrentTimeStepDropout>",
                          "<RecurrentSequenceDropout>", "<RNNDrop>", "<NoMemLossDropout>"}) {
    line.TakeFlag(key, false);
  }
  if (unserved.empty()) return;
  topology_.warnings_.push_back(
      fmt::format("{}: training cannot honour {}. Of EESEN's kinds of dropout it has only "
                  "<ForwardDropoutFactor>, with a new mask at each frame.",
                  place, Join(unserved, " or ")));
}

void TopologyParser::AddConvBlock(LayerLine& line, int input) {
  const int width = line.TakeDim("<OutputDim>");
  const int repeats = line.TakeCount("<Repeat>", 1, 100, 1);
  const float dropout = line.TakeNumber("<DropoutRate>", 0);
  const std::string learning = HandOn(line, {"<LearnRateCoef>", "<MaxGrad>"});
  const std::string start = HandOn(line, {"<ParamRange>"}) + learning + " <Bias> false";
  const std::string window =
      fmt::format("<Kernel> {}{}", line.TakeDim("<Kernel>"), HandOn(line, {"<Dilation>"}));
  const std::string stride = HandOn(line, {"<Stride>"});
  const std::string residual = line.Take("<Residual>").value_or("none");
  if (residual != "none" && residual != "plain" && residual != "dense") {
    throw Error("<Residual> must be none, plain or dense, not \"{}\".", Excerpt(residual));
  }
  if (residual != "none") residual_inputs_.push_back(input);
  const size_t num_residuals =
      residual == "dense" ? residual_inputs_.size() : static_cast<size_t>(residual == "plain");

  const auto convolve = [&](int from, const std::string& settings) {
    return AddLayer("<BatchNorm>", AddLayer("<Conv1d>", from, width, settings + start), width,
                    learning);
  };
  for (int i = 0; i < repeats; ++i) {
    int sum = i == 0 ? convolve(input, window + stride) : convolve(LastSignal(), window);
    for (const int from : std::span(residual_inputs_).last(i + 1 == repeats ? num_residuals : 0)) {
      const int step = std::max(1, topology_.StrideOf(sum) / topology_.StrideOf(from));
      const int projection = convolve(from, fmt::format("<Kernel> 1 <Stride> {}", step));
      sum = AddLayer("<Add>", projection, width, "", sum);
    }
    AddLayer("<Relu>", sum, width);
    AddDropout(dropout);
  }
}

}  // namespace ossicle
