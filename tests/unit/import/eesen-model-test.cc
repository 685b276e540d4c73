#include "import/eesen-model.h"

#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <limits>

#include "gpu/select-device.h"
#include "import/open-model.h"
#include "io/output.h"
#include "model/scorer.h"
#include "support/files.h"
#include "support/matrices.h"

namespace ossicle {
namespace {

using testing::AllOf;
using testing::HasSubstr;

enum class Encoding { kText, kFloat, kDouble };

/// Writes the items of EESEN's files.
class Writer {
 public:
  explicit Writer(Encoding encoding) : encoding_(encoding) {
    if (binary()) bytes.assign("\0B", 2);
    Token("<Nnet>");
  }

  Writer& Token(const std::string& token) {
    bytes += token + " ";
    return *this;
  }
  Writer& Layer(const std::string& marker, int input_dim, int output_dim) {
    Token(marker).Token("<InputDim>").Scalar(input_dim);
    return Token(marker.find("Lstm") == std::string::npos ? "<OutputDim>" : "<CellDim>")
        .Scalar(output_dim);
  }
  template <typename T>
  Writer& Scalar(T value) {
    if (!binary()) return Token(fmt::format("{}", value));
    bytes += char{sizeof(T)};
    return Raw(value);
  }
  Writer& Number(const std::string& key, float value) {
    return encoding_ == Encoding::kDouble ? Token(key).Scalar<double>(value)
                                          : Token(key).Scalar(value);
  }
  Writer& Flag(const std::string& key, char value) {
    return binary() ? Token(key).Raw(value) : Token(key).Token({value});
  }

  /// A matrix of one row is written as a vector.
  Writer& Tensors(const std::vector<Matrix>& tensors) {
    for (const Matrix& tensor : tensors) {
      const bool vector = tensor.rows() == 1;
      if (binary()) {
        Token({encoding_ == Encoding::kFloat ? 'F' : 'D', vector ? 'V' : 'M'});
        if (!vector) Scalar(tensor.rows());
        Scalar(tensor.cols());
      } else {
        bytes += " [ ";
      }
      for (int row = 0; row < tensor.rows(); ++row) {
        if (!binary() && !vector) bytes += "\n  ";
        for (const float value : tensor.Row(row)) {
          !binary()                       ? Scalar(value)
          : encoding_ == Encoding::kFloat ? Raw(value)
                                          : Raw<double>(value);
        }
      }
      if (!binary()) bytes += "]\n";
    }
    return *this;
  }

  std::string bytes;

 private:
  bool binary() const { return encoding_ != Encoding::kText; }

  template <typename T>
  Writer& Raw(T value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof(value));
    return *this;
  }

  Encoding encoding_;
};

/// One direction, in EESEN's order.
std::vector<Matrix> LstmTensors(int input_dim, int cells, int seed) {
  return {RandomMatrix(4 * cells, input_dim, seed), RandomMatrix(4 * cells, cells, seed + 1),
          RandomMatrix(1, 4 * cells, seed + 2),     RandomMatrix(1, cells, seed + 3),
          RandomMatrix(1, cells, seed + 4),         RandomMatrix(1, cells, seed + 5)};
}

using Frames = std::vector<std::vector<double>>;

double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

double Dot(std::span<const float> weights, const std::vector<double>& x) {
  double sum = 0;
  for (size_t i = 0; i < x.size(); ++i) sum += weights[i] * x[i];
  return sum;
}

/// Appends one direction's cells to each frame of `output`, by EESEN's equations.
void RunLstm(const std::vector<Matrix>& w, const Frames& input, bool backward, Frames* output) {
  const int cells = w[1].cols();
  std::vector<double> c(cells);
  std::vector<double> m(cells);
  output->resize(input.size());
  for (size_t step = 0; step < input.size(); ++step) {
    const size_t t = backward ? input.size() - 1 - step : step;
    const std::vector<double> previous = m;
    for (int j = 0; j < cells; ++j) {
      const auto gate = [&](int block) {
        const int row = block * cells + j;
        return Dot(w[0].Row(row), input[t]) + Dot(w[1].Row(row), previous) + w[2](0, row);
      };
      c[j] = Sigmoid(gate(2) + w[4](0, j) * c[j]) * c[j] +
             Sigmoid(gate(1) + w[3](0, j) * c[j]) * std::tanh(gate(0));
      m[j] = Sigmoid(gate(3) + w[5](0, j) * c[j]) * std::tanh(c[j]);
      (*output)[t].push_back(m[j]);
    }
  }
}

class EesenModelTest : public testing::TestWithParam<Encoding> {
 protected:
  /// A network with every kind of layer, and without the closing token.
  Writer Network(bool newest) const {
    Writer file(GetParam());
    file.Layer(newest ? "<BiLstmParallel>" : "<BiLstm>", 3, 4);
    if (newest) {
      file.Number("<LearnRateCoef>", 0.5).Number("<MaxGrad>", 50);
      file.Number("<ForwardDropoutFactor>", 0.25).Flag("<ForwardTimeStepDropout>", 'T');
      file.Flag("<ForwardSequenceDropout>", 'F').Flag("<RecurrentTimeStepDropout>", 'F');
      file.Flag("<RecurrentSequenceDropout>", 'T').Flag("<RNNDrop>", 'F');
      file.Flag("<NoMemLossDropout>", 'T').Number("<RecurrentDropoutFactor>", 0.125);
      file.Flag("<TwiddleForward>", 'F').Token("<BiLstmAccus>").Tensors(backward).Tensors(forward);
    }
    file.Tensors(forward).Tensors(backward).Layer("<Tanh>", 4, 4);
    file.Layer(newest ? "<LstmParallel>" : "<Lstm>", 4, 2).Number("<LearnRateCoef>", 2);
    if (newest) file.Number("<MaxGrad>", 5).Token("<LstmAccus>").Tensors(LstmTensors(4, 2, 50));
    file.Tensors(one_way).Layer("<Sigmoid>", 2, 2).Layer("<AffineTransform>", 2, 3);
    if (newest) {
      file.Number("<LearnRateCoef>", 1).Number("<MaxGrad>", 0).Token("<AffineAccus>");
      file.Tensors({Matrix(3, 2), Matrix(1, 3)});
    }
    return file.Tensors(affine).Layer("<Softmax>", 3, 3);
  }

  std::vector<double> ExpectedScores(const Matrix& features) const {
    Frames input;
    Frames both;
    Frames last;
    for (int t = 0; t < features.rows(); ++t) {
      input.emplace_back(features.Row(t).begin(), features.Row(t).end());
    }
    RunLstm(forward, input, /*backward=*/false, &both);
    RunLstm(backward, input, /*backward=*/true, &both);
    for (auto& frame : both) {
      for (double& x : frame) x = std::tanh(x);
    }
    RunLstm(one_way, both, /*backward=*/false, &last);

    std::vector<double> scores;
    for (auto& frame : last) {
      for (double& x : frame) x = Sigmoid(x);
      const auto logit = [&](int k) { return Dot(affine[0].Row(k), frame) + affine[1](0, k); };
      const double total = std::exp(logit(0)) + std::exp(logit(1)) + std::exp(logit(2));
      for (int k = 0; k < 3; ++k) scores.push_back(logit(k) - std::log(total));
    }
    return scores;
  }

  Model FromBytes(const std::string& bytes) {
    std::remove(folder.Path("m.nnet").c_str());  // Overwriting a file waits for the disk.
    return OpenModel(folder.Write("m.nnet", bytes));
  }
  std::string Refusal(const std::string& bytes) {
    return ErrorOf([&] { FromBytes(bytes); });
  }

  const TemporaryFolder folder;
  const std::vector<Matrix> forward = LstmTensors(3, 2, 10);
  const std::vector<Matrix> backward = LstmTensors(3, 2, 20);
  const std::vector<Matrix> one_way = LstmTensors(4, 2, 30);
  const std::vector<Matrix> affine = {RandomMatrix(3, 2, 40, 5), RandomMatrix(1, 3, 41)};
};

std::string NameOf(const testing::TestParamInfo<Encoding>& test) {
  return std::array{"text", "float", "double"}[test.index];
}

INSTANTIATE_TEST_SUITE_P(Encodings, EesenModelTest,
                         testing::Values(Encoding::kText, Encoding::kFloat, Encoding::kDouble),
                         NameOf);

TEST_P(EesenModelTest, OldAndNewFilesScoreByEesensEquations) {
  const Matrix features = RandomMatrix(/*rows=*/6, /*cols=*/3, /*seed=*/1);
  const std::unique_ptr<Device> device = SelectScoringDevice({}, /*survives_rounding=*/false);
  for (const std::string& bytes : {Network(false).bytes, Network(true).Token("</Nnet>").bytes}) {
    const Model model = FromBytes(bytes);
    const Weights weights(*device, model);
    const Matrix scores = Scorer(*device, weights, model).Score("u", features);
    EXPECT_LT(MaxDifference(scores.values(), ExpectedScores(features)), 1e-5);
  }
}

TEST_P(EesenModelTest, SettingsForTrainingAreKept) {
  EXPECT_THAT(FromBytes(Network(true).bytes).topology.text(),
              AllOf(HasSubstr("<BiLstm> <InputDim> 3 <CellDim> 4 <LearnRateCoef> 0.5 <MaxGrad> 50 "
                              "<RecurrentDropoutFactor> 0.125\n"
                              "<Dropout> <InputDim> 4 <OutputDim> 4 <DropoutRate> 0.25\n<Tanh>"),
                    HasSubstr("<Lstm> <InputDim> 4 <CellDim> 2 <LearnRateCoef> 2 <MaxGrad> 5\n")));
}

TEST_P(EesenModelTest, PipesAndGzipAreReadAndTheirFailuresReported) {
  const std::string bytes = Network(true).Token("</Nnet>").bytes;
  const std::string path = folder.Path("m.gz");
  WriteAll(path, bytes);
  EXPECT_EQ(OpenModel(path).weights, FromBytes(bytes).weights);
  EXPECT_EQ(OpenModel("cat " + path + " |").weights, FromBytes(bytes).weights);
  EXPECT_THAT(ErrorOf([&] { OpenModel("cat " + path + "; exit 7 |"); }), HasSubstr("status 7"));
  std::string packed = folder.Read("m.gz");
  packed[packed.size() - 6] ^= 1;  // In the checksum.
  EXPECT_THAT(Refusal(packed), HasSubstr("m.nnet"));
}

TEST_P(EesenModelTest, FileCutAnywhereIsRefusedByName) {
  const std::string whole = Network(true).bytes;
  const size_t needed = whole.size() - (GetParam() == Encoding::kText ? 1 : 0);
  for (size_t size = 0; size < needed; ++size) {
    ASSERT_THAT(Refusal(whole.substr(0, size)), HasSubstr("m.nnet: ")) << size;
  }
  EXPECT_THAT(Refusal(whole + "</Nn"), HasSubstr("m.nnet: "));
}

// The format has no checksum, so a changed weight or setting cannot be noticed.
TEST_P(EesenModelTest, ChangedByteIsRefusedByNameOrChangesOneNumber) {
  const std::string whole = Network(false).bytes;
  const std::vector<float> weights = FromBytes(whole).weights.ToVector();
  for (size_t i = 0; i < whole.size(); ++i) {
    std::string changed = whole;
    changed[i] ^= 0x41;
    try {
      const std::vector<float> read = FromBytes(changed).weights.ToVector();
      ASSERT_EQ(read.size(), weights.size()) << i;
      int differences = 0;
      for (size_t j = 0; j < read.size(); ++j) differences += read[j] != weights[j];
      ASSERT_LE(differences, 1) << i;
    } catch (const Error& error) {
      ASSERT_THAT(error.what(), HasSubstr("m.nnet: ")) << i;
    }
  }
}

TEST_P(EesenModelTest, AbsurdSizesAreRefusedWithoutBeingAllocated) {
  for (const int size : {std::numeric_limits<int>::max(), 1 << 20, 0, -4}) {
    for (const char* marker : {"<AffineTransform>", "<BiLstm>", "<Lstm>"}) {
      Writer file(GetParam());
      file.Layer(marker, size, size).Token("FM").Scalar(size).Scalar(size);
      EXPECT_THAT(Refusal(file.bytes + "0123"), HasSubstr("m.nnet: layer 1: ")) << marker << size;
    }
  }
}

TEST_P(EesenModelTest, MistakesNameTheLayerAndTheCause) {
  const auto start = [] { return Writer(GetParam()).Layer("<Tanh>", 2, 2); };
  EXPECT_THAT(Refusal(start().Layer("<BlockSoftmax>", 2, 2).bytes),
              HasSubstr("layer 2: \"<BlockSoftmax>\" is none of"));
  EXPECT_THAT(Refusal(start().Layer("<AffineTransform>", 2, 4).Tensors(affine).bytes),
              HasSubstr("layer 2: its matrix: the size is 3 x 2, but the layer needs 4 x 2"));
  EXPECT_THAT(Refusal(start().Token("</Nnet>").bytes), HasSubstr("do not end in a <Softmax>"));
  Writer diverged = start().Layer("<AffineTransform>", 2, 3);
  diverged.Tensors({affine[0], Matrix(1, 3, {0, NAN, 0})}).Layer("<Softmax>", 3, 3);
  EXPECT_THAT(Refusal(diverged.bytes), HasSubstr("not finite"));
}

}  // namespace
}  // namespace ossicle
