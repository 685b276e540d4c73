#include "model/model.h"

#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <cmath>

#include "layers/architectures.h"
#include "model/priors.h"
#include "support/arbitrary.h"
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
  }

  std::string Bytes(bool binary) {
    model.Write(folder.Path("m"), binary);
    return folder.Read("m");
  }
  Model FromBytes(const std::string& bytes) { return Model::Read(folder.Write("m.nnet", bytes)); }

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
  }
}

TEST_F(ModelTest, AnySectionsReadBackExactly) {
  ForManySeeds([&](Random& random) {
    std::string text;
    for (int left = random.Integer(0, 3); left > 0; --left) {
      text += fmt::format("{}\n", fmt::join(AnyWords(random, random.Integer(0, 3)), " "));
    }
    const std::vector<float> values = AnyNumbers<float>(random, random.Integer(0, 40));
    Bundle bundle;
    bundle.AddFloats("before", values);
    bundle.AddText("text", text);
    bundle.AddFloats("after", values);
    bundle.Write(folder.Path("bundle"), /*binary=*/random.Bits() % 2 == 0);
    const Bundle read = Bundle::Read(folder.Path("bundle"));
    EXPECT_EQ(read.Text("text"), text);
    EXPECT_THAT(read.Floats("before"), testing::ElementsAreArray(values));
    EXPECT_THAT(read.Floats("after"), testing::ElementsAreArray(values));
  });
}

TEST_F(ModelTest, FileCutOrChangedAnywhereIsRefusedByName) {
  const std::string whole = Bytes(/*binary=*/true);
  for (size_t i = 0; i + 1 < whole.size(); ++i) {
    std::string changed = whole;
    changed[i] ^= 0x10;
    EXPECT_THAT(ErrorOf([&] { FromBytes(changed); }), HasSubstr("m.nnet: ")) << i;
    EXPECT_THAT(ErrorOf([&] { FromBytes(whole.substr(0, i)); }), HasSubstr("m.nnet: ")) << i;
  }
}

TEST_F(ModelTest, EditedTextOpensOnceItsChecksumIsWaived) {
  std::string text = Bytes(/*binary=*/false);
  text.replace(text.find("--subsample=3"), 13, "--subsample=12");
  EXPECT_THAT(ErrorOf([&] { FromBytes(text); }), HasSubstr("checksum none"));
  text.replace(text.size() - 9, 8, "none");
  EXPECT_EQ(FromBytes(text).pipeline.subsample, 12);
}

TEST_F(ModelTest, OtherFilesGetTheCure) {
  EXPECT_THAT(ErrorOf([&] { FromBytes("<Nnet>\n"); }), HasSubstr("net-initialize"));
  EXPECT_THAT(ErrorOf([&] { FromBytes("ossicle-model 99\n"); }), HasSubstr("version 99"));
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
