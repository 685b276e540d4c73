// Topology::Parse: what holds for every line. layer-syntax.cc has what each marker means.

#include <optional>
#include <sstream>

#include "base/line-reader.h"
#include "base/text.h"
#include "layers/layer-syntax.h"

namespace ossicle {
namespace {

class TopologyParser {
 public:
  /// `place` is what a later error calls this line.
  void Append(LayerLine line, const std::string& place) {
    if (ended_) throw Error("{} follows <Softmax>, which must come last.", Excerpt(line.marker()));
    text_ += line.text() + "\n";
    if (line.marker() == "<Softmax>") {
      ParseSoftmax(line);
    } else {
      ParseLayer(line, place);
    }
    line.RequireAllTaken();
  }

  /// `name` is what errors call the whole text.
  Topology Finish(const std::string& name) && {
    if (text_.empty()) throw Error("{} has no layers. net-topology can write it.", name);
    if (!ended_) {
      throw Error("{0} must end with the line `<Softmax> <InputDim> {1} <OutputDim> {1}`.", name,
                  topology().output_dim());
    }
    RequireEveryLayerRead();
    return std::move(state_.builder).Build(std::move(text_), std::move(state_.warnings));
  }

 private:
  const Topology& topology() const { return state_.builder.topology(); }

  void ParseLayer(LayerLine& line, const std::string& place) {
    const LayerSyntax& syntax = FindLayerSyntax(line.marker());
    const Signal input = TakeInput(line);
    places_.push_back(state_.place = place);
    state_.builder.BeginLine(std::string(syntax.marker));
    syntax.parse(line, input, state_);

    const std::optional<std::string> name = line.Take("<Name>");
    if (name && !state_.names.emplace(*name, topology().output_signal()).second) {
      throw Error("the name \"{}\" is taken. Choose another.", Excerpt(*name));
    }
  }

  void ParseSoftmax(LayerLine& line) {
    if (TakeInput(line) != topology().output_signal()) {
      throw Error("<Softmax> must read the layer before it.");
    }
    RequireSameDims(line);
    ended_ = true;
  }

  /// The signal that the line reads. The first line's <InputDim> is the width of the features.
  Signal TakeInput(LayerLine& line) {
    const int dim = line.TakeDim("<InputDim>");
    if (places_.empty()) state_ = ParseState(dim);
    const std::optional<std::string> name = line.Take("<Input>");
    const Signal input = name ? state_.FindSignal("<Input>", *name) : topology().output_signal();
    if (dim == topology().DimOf(input)) return input;
    throw Error("<InputDim> is {}, but {} gives {}.", dim,
                name ? fmt::format("\"{}\"", Excerpt(*name)) : "the layer before",
                topology().DimOf(input));
  }

  void RequireEveryLayerRead() const {
    std::vector<bool> is_read(topology().output_signal() + 1);
    for (const Topology::Entry& entry : topology().layers()) {
      for (const Signal input : entry.inputs) is_read[input] = true;
    }
    for (Signal signal = 1; signal < topology().output_signal(); ++signal) {
      if (is_read[signal]) continue;
      throw Error("{}: no layer reads this one. Remove it, or give it a <Name> for a later <Add>.",
                  places_[topology().layers()[signal - 1].line]);
    }
  }

  ParseState state_{/*input_dim=*/0};
  std::string text_;
  std::vector<std::string> places_;  ///< by line
  bool ended_ = false;
};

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

}  // namespace ossicle
