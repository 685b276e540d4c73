#include "import/eesen-model.h"

#include <algorithm>
#include <istream>

#include "base/text.h"
#include "io/binary.h"
#include "io/codec.h"
#include "io/matrix-codec.h"

namespace ossicle {
namespace {

constexpr std::string_view kDamaged = "The file is damaged, or is not from EESEN.";

// These choose among kinds of dropout. Its masks were scaled in training, so no score depends on
// them.
constexpr std::string_view kDropoutFlags[] = {
    "<ForwardTimeStepDropout>",   "<RecurrentTimeStepDropout>",
    "<RecurrentSequenceDropout>", "<RNNDrop>",
    "<NoMemLossDropout>",         "<TwiddleForward>"};

/// One of a layer's tensors, as EESEN stores it.
struct StoredTensor {
  std::string_view name;
  int64_t rows;  ///< 0 for a vector
  int64_t cols;
  int group;  ///< We store a layer group by group, and a group in the order of EESEN's file.
};

std::vector<StoredTensor> LstmTensors(int64_t input_dim, int64_t cells, int num_directions) {
  std::vector<StoredTensor> tensors;
  for (int d = 0; d < num_directions; ++d) {
    tensors.push_back({"input matrix", 4 * cells, input_dim, 0});
    tensors.push_back({"recurrent matrix", 4 * cells, cells, 1});
    tensors.push_back({"bias", 0, 4 * cells, 2});
    tensors.insert(tensors.end(), 3, {"peepholes", 0, cells, 3});
  }
  return tensors;
}

class EesenReader {
 public:
  explicit EesenReader(std::istream& stream) : stream_(stream) {}

  Model Read() && {
    try {
      ReadLayers();
    } catch (const Error& error) {
      // An nnet.proto reads like a text model up to the first weight.
      if (binary_ || found_weights_) throw;
      throw Error("{} If it is a topology, net-initialize makes a model of it.", error.what());
    }
    Model model;
    model.topology = Topology::Parse(topology_, "its topology");
    model.weights = std::move(weights_);
    model.prior_scale = 1;
    return model;
  }

 private:
  void ReadLayers() {
    binary_ = ReadBinaryMark(stream_);
    std::string marker = ReadToken(stream_);
    if (marker != "<Nnet>") throw Error("this is neither an Ossicle model nor one of EESEN's.");

    for (int layer = 1; Peek() != EOF; ++layer) {
      const std::string next = ReadToken(stream_);
      if (next == "</Nnet>") break;
      marker = next;
      At(fmt::format("layer {}", layer), [&] { ReadLayer(marker); });
    }
    // </Nnet> is optional, so only this shows that no layer was lost.
    if (marker != "<Softmax>") {
      throw Error("its layers do not end in a <Softmax>. If it was cut short, copy it again.");
    }
  }

  void ReadLayer(const std::string& marker) {
    const bool both_ways = marker == "<BiLstm>" || marker == "<BiLstmParallel>";
    const bool lstm = both_ways || marker == "<Lstm>" || marker == "<LstmParallel>";
    const bool affine = marker == "<AffineTransform>";
    if (!lstm && !affine && marker != "<Softmax>" && marker != "<Sigmoid>" && marker != "<Tanh>") {
      throw Error(
          "\"{}\" is none of <BiLstm>, <Lstm>, <AffineTransform>, <Sigmoid>, <Tanh> and <Softmax>, "
          "the layers that can be imported.",
          Excerpt(marker));
    }
    // final.nnet and nnet.iterN then have the same topology.
    topology_ += !lstm ? marker : both_ways ? "<BiLstm>" : "<Lstm>";
    const int input_dim = ReadDim("<InputDim>");
    const int output_dim = ReadDim(lstm ? "<CellDim>" : "<OutputDim>");
    if (lstm) {
      const int directions = both_ways ? 2 : 1;
      ReadBody(LstmTensors(input_dim, output_dim / directions, directions),
               both_ways ? "<BiLstmAccus>" : "<LstmAccus>", output_dim);
    } else if (affine) {
      ReadBody({{"matrix", output_dim, input_dim, 0}, {"bias", 0, output_dim, 1}}, "<AffineAccus>",
               output_dim);
    }
    topology_ += '\n';
  }

  /// Files have more settings the newer they are.
  void ReadBody(const std::vector<StoredTensor>& tensors, std::string_view accumulators,
                int output_dim) {
    float dropout = 0;
    bool by_sequence = false;
    while (Peek() == '<') {
      const std::string key = ReadToken(stream_);
      if (key == "<LearnRateCoef>" || key == "<MaxGrad>") {
        topology_ += fmt::format(" {} {}", key, ReadNumber(key));
      } else if (key == "<ForwardDropoutFactor>") {
        dropout = ReadNumber(key);
      } else if (key == "<RecurrentDropoutFactor>") {
        // Kept so that training can say that it lacks this.
        if (const float rate = ReadNumber(key); rate != 0)
          topology_ += fmt::format(" {} {}", key, rate);
      } else if (key == "<ForwardSequenceDropout>") {
        by_sequence = ReadFlag(key);
      } else if (std::ranges::count(kDropoutFlags, key) > 0) {
        ReadFlag(key);
      } else if (key == accumulators) {
        for (const StoredTensor& tensor : tensors) ReadTensor(tensor);
      } else {
        throw Error("expected a setting or weights, not \"{}\". {}", Excerpt(key), kDamaged);
      }
    }

    std::vector<float> groups[4];
    for (const StoredTensor& tensor : tensors) {
      const std::vector<float> values = ReadTensor(tensor);
      groups[tensor.group].insert(groups[tensor.group].end(), values.begin(), values.end());
    }
    for (const auto& group : groups) weights_.insert(weights_.end(), group.begin(), group.end());
    if (dropout != 0) {
      if (by_sequence) topology_ += " <ForwardSequenceDropout> T";
      topology_ += fmt::format("\n<Dropout> <InputDim> {0} <OutputDim> {0} <DropoutRate> {1}",
                               output_dim, dropout);
    }
  }

  std::vector<float> ReadTensor(const StoredTensor& tensor) {
    return At(fmt::format("its {}", tensor.name),
              [&] { return binary_ ? ReadBinaryTensor(tensor) : ReadTextTensor(tensor); });
  }

  std::vector<float> ReadBinaryTensor(const StoredTensor& tensor) {
    const std::string type = ReadToken(stream_);
    const std::string form = tensor.rows > 0 ? "M" : "V";
    if (type != "F" + form && type != "D" + form) {
      throw Error("expected F{0} or D{0}, not \"{1}\". {2}", form, Excerpt(type), kDamaged);
    }
    const int rows = tensor.rows > 0 ? ReadInt32(stream_) : 0;
    const int cols = ReadInt32(stream_);
    RequireShape(tensor, rows, cols);
    const size_t count = static_cast<size_t>(std::max(rows, 1)) * cols;
    if (type[0] == 'F') return ReadArray<float>(stream_, count);
    const std::vector<double> wide = ReadArray<double>(stream_, count);
    return {wide.begin(), wide.end()};
  }

  std::vector<float> ReadTextTensor(const StoredTensor& tensor) {
    found_weights_ |= Peek() == '[';
    if (tensor.rows == 0) {
      std::vector<float> values = Codec<std::vector<float>>::Read(stream_);
      RequireShape(tensor, 0, std::ssize(values));
      return values;
    }
    const Matrix matrix = Codec<Matrix>::Read(stream_);
    RequireShape(tensor, matrix.rows(), matrix.cols());
    return {matrix.values().begin(), matrix.values().end()};
  }

  static void RequireShape(const StoredTensor& tensor, int64_t rows, int64_t cols) {
    if (rows == tensor.rows && cols == tensor.cols) return;
    const auto size = [&](int64_t r, int64_t c) {
      return tensor.rows > 0 ? fmt::format("{} x {}", r, c) : fmt::format("{}", c);
    };
    throw Error("the size is {}, but the layer needs {}. {}", size(rows, cols),
                size(tensor.rows, tensor.cols), kDamaged);
  }

  int ReadDim(std::string_view key) {
    const std::string found = ReadToken(stream_);
    if (found != key) throw Error("expected {}, not \"{}\". {}", key, Excerpt(found), kDamaged);
    const int dim = binary_ ? ReadInt32(stream_) : Parse<int>(ReadToken(stream_), key);
    if (dim < 1) throw Error("{} is {}. {}", key, dim, kDamaged);
    topology_ += fmt::format(" {} {}", key, dim);
    return dim;
  }

  float ReadNumber(std::string_view key) {
    if (!binary_) return Parse<float>(ReadToken(stream_), key);
    const char size = ReadRaw<char>(stream_);
    if (size == sizeof(float)) return ReadRaw<float>(stream_);
    if (size == sizeof(double)) return static_cast<float>(ReadRaw<double>(stream_));
    throw Error("{} has no number. {}", key, kDamaged);
  }

  bool ReadFlag(std::string_view key) {
    const std::string flag = binary_ ? std::string(1, ReadRaw<char>(stream_)) : ReadToken(stream_);
    if (flag != "T" && flag != "F") throw Error("{} is neither T nor F. {}", key, kDamaged);
    return flag == "T";
  }

  /// The first byte of the next token.
  int Peek() {
    std::streambuf& source = *stream_.rdbuf();
    while (IsSpace(source.sgetc())) source.sbumpc();
    return source.sgetc();
  }

  std::istream& stream_;
  bool binary_ = false;
  bool found_weights_ = false;
  std::string topology_;
  std::vector<float> weights_;
};

}  // namespace

bool MayBeEesenModel(std::string_view start) {
  if (start.starts_with(std::string_view("\0B", 2))) return true;
  return !start.empty() && (Trim(start).empty() || Trim(start).starts_with('<'));
}

Model ReadEesenModel(std::istream& stream) { return EesenReader(stream).Read(); }

}  // namespace ossicle
