#include "model/model.h"

#include <gmock/gmock.h>

#include <array>
#include <cfloat>
#include <cmath>

#include "layers/architectures.h"
#include "model/priors.h"
#include "support/files.h"

namespace ossicle {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class ModelTest : public testing::Test {
 protected:
  ModelTest() {
    model.topology = Topology::Parse(
        DescribeArchitecture({.input_dim = 6, .output_dim = 3, .num_layers = 1, .cell_dim = 1}),
        "");
    model.weights = model.topology.InitialWeights(1);
    model.pipeline = {.cmvn = CmvnScope::kUtterance, .left_context = 2, .subsample = 3};
    model.feature_config = "# fbank\n\n--num-mel-bins=2\n";
    model.units = {"checksum", "é#"};
    model.label_counts = {6, 2, 0};
    model.speaker_variances = {0.1F, 1e-30F};
    model.prior_scale = 0.3F;
    model.search_defaults = "# tuned\n--beam=12\n";
  }

  std::string Bytes(bool binary) {
    model.Write(folder.Path("m"), binary);
    return folder.Read("m");
  }
  static Model FromBytes(const std::string& bytes) {
    return Model::FromFile(ModelFile::FromBytes(bytes));
  }

  /// The model's file, after `change(tensors)`.
  template <typename Change>
  ModelFile WithTensors(Change change) const {
    const ModelFile original = model.ToFile();
    std::vector<ModelFile::Tensor> tensors = original.tensors();
    change(tensors);
    ModelFile file;
    for (const auto& [key, text] : original.texts()) file.AddText(key, text);
    for (const ModelFile::Tensor& tensor : tensors) file.AddTensor(tensor);
    return file;
  }

  const TemporaryFolder folder;
  Model model;
};

TEST_F(ModelTest, BinaryAndTextKeepEveryBit) {
  for (const bool binary : {true, false}) {
    const Model read = FromBytes(Bytes(binary));
    EXPECT_EQ(read.topology.text(), model.topology.text());
    EXPECT_EQ(read.weights, model.weights);
    EXPECT_EQ(read.pipeline, model.pipeline);
    EXPECT_EQ(read.feature_config, model.feature_config);
    EXPECT_EQ(read.units, model.units);
    EXPECT_EQ(read.label_counts, model.label_counts);
    EXPECT_EQ(read.speaker_variances, model.speaker_variances);
    EXPECT_EQ(read.prior_scale, model.prior_scale);
    EXPECT_EQ(read.search_defaults, model.search_defaults);
  }
}

TEST_F(ModelTest, TextThatIsNotUtf8IsKept) {
  model.units = {"\xE9", "\xE8\"\\"};
  model.feature_config = "# r\xE9glages\n";
  for (const bool binary : {true, false}) {
    const Model read = FromBytes(Bytes(binary));
    EXPECT_EQ(read.units, model.units);
    EXPECT_EQ(read.feature_config, model.feature_config);
  }
}

TEST_F(ModelTest, WeightsAreAViewOfTheFileAndWritingCopiesNone) {
  EXPECT_EQ(model.ToFile().tensors().front().values.data(), model.weights.data());
  const std::string written = Bytes(/*binary=*/true);
  const SharedBytes bytes(std::vector(written.begin(), written.end()));
  const Model read = Model::FromFile(ModelFile::Parse(bytes));
  EXPECT_EQ(static_cast<const void*>(read.weights.end()), bytes.end());
  EXPECT_EQ((written.size() - read.weights.span().size_bytes()) % 64, 0);
}

TEST_F(ModelTest, TensorsMayLieInAnyOrder) {
  const ModelFile reversed = WithTensors([](auto& tensors) { std::ranges::reverse(tensors); });
  EXPECT_EQ(reversed.Checksum(), model.ToFile().Checksum());
  EXPECT_EQ(FromBytes(reversed.ToBytes()).weights, model.weights);
}

TEST_F(ModelTest, TensorsThatDoNotFitTheTopologyAreNamed) {
  const auto refusal = [&](auto change) {
    return ErrorOf([&] { Model::FromFile(WithTensors(change)); });
  };
  EXPECT_THAT(refusal([](auto& tensors) { tensors.pop_back(); }),
              HasSubstr("lacks the tensor layers.2.bias"));
  EXPECT_THAT(refusal([](auto& tensors) {
                tensors.back().shape = {1, 3};
              }),
              HasSubstr("layers.2.bias has the shape [1, 3], but its topology needs [3]"));
  EXPECT_THAT(refusal([](auto& tensors) {
                tensors.push_back({"layers.3.bias", {0}, {}});
              }),
              HasSubstr("no place for the tensor layers.3.bias"));
}

TEST_F(ModelTest, AWeightThatIsNotFiniteIsRefusedWhereverItIs) {
  model = {};
  model.topology = Topology::Parse(
      "<AffineTransform> <InputDim> 299 <OutputDim> 2\n<Softmax> <InputDim> 2 <OutputDim> 2", "");
  for (size_t i = 0; i < 600; ++i) {
    std::vector<float> weights(600, FLT_MAX);
    model.weights = weights;
    if (i == 0) Model::FromFile(model.ToFile());
    weights[i] = std::array{NAN, INFINITY, -INFINITY}[i % 3];
    model.weights = weights;
    ASSERT_THAT(ErrorOf([&] { Model::FromFile(model.ToFile()); }), HasSubstr("not finite")) << i;
  }
}

TEST_F(ModelTest, WeightsChecksumChangesOnlyWithTheNetwork) {
  const std::string before = model.WeightsChecksum();
  model.search_defaults = "--beam=9\n";
  model.prior_scale = 1;
  EXPECT_EQ(model.WeightsChecksum(), before);
  model.weights = model.topology.InitialWeights(2);
  EXPECT_NE(model.WeightsChecksum(), before);
}

TEST_F(ModelTest, OtherUnitsAndWidthsAreRefusedWithBothSides) {
  const std::string units = folder.Write("units.txt", "checksum 1\nb 2\n");
  EXPECT_THAT(ErrorOf([&] { model.AdoptUnits(units, "final.nnet"); }),
              AllOf(HasSubstr("units.txt"), HasSubstr("final.nnet")));
  model.RequireFeatureDim(2);
  EXPECT_THAT(ErrorOf([&] { model.RequireFeatureDim(5); }),
              AllOf(HasSubstr("make 15"), HasSubstr("takes 6")));
}

TEST_F(ModelTest, PriorsScaleTheBlankAndRuleOutUnseenUnits) {
  PriorOptions options;
  EXPECT_TRUE(PriorOffsets(options, model).empty());
  options.use_model_counts = true;
  options.scale = 0.5;
  options.blank_scale = 3;
  const std::vector<float> offsets = PriorOffsets(options, model);
  EXPECT_NEAR(offsets[0], -0.5 * std::log(18.0 / 20), 1e-6);
  EXPECT_NEAR(offsets[1], -0.5 * std::log(2.0 / 20), 1e-6);
  EXPECT_LT(offsets[2], -1e9);

  options.counts_name = folder.Write("label.counts", "[ 1 2 ]");
  EXPECT_NEAR(PriorOffsets(options, model)[1], -0.5 * std::log(2.0 / 5), 1e-6);
}

TEST_F(ModelTest, CountsThatStopShortLeaveTheLastUnitsUnseen) {
  const std::string name = folder.Write("label.counts", "[ 5 1 2 ]");
  EXPECT_EQ(ReadLabelCounts(name, 5), (std::vector<double>{5, 1, 2, 0, 0}));
  for (const int outputs : {2, 7}) {
    EXPECT_THAT(ErrorOf([&] { ReadLabelCounts(name, outputs); }), HasSubstr("3 counts"));
  }
}

}  // namespace
}  // namespace ossicle
