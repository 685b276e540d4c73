#include "import/open-model.h"

#include <gmock/gmock.h>

#include <cstdio>
#include <filesystem>

#include "cpu/cpu-device.h"
#include "io/checksum.h"
#include "io/output.h"
#include "model/scorer.h"
#include "support/files.h"

namespace ossicle {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view kTopology =
    "<AffineTransform> <InputDim> 1 <OutputDim> 2\n<Softmax> <InputDim> 2 <OutputDim> 2\n";

class OpenModelTest : public testing::Test {
 protected:
  OpenModelTest() {
    model.topology = Topology::Parse(kTopology, "");
    model.weights = std::vector<float>{1, 2, 3, 4};
    model.units = {"a"};
  }

  /// The same model in format 1, with more sections.
  std::string Format1(std::string_view sections = "") const {
    const std::string body = fmt::format(
        "ossicle-model 1\ntopology lines 2\n{}units lines 1\na\nweights float32 4\n{}\n{}",
        kTopology, std::string_view(reinterpret_cast<const char*>(model.weights.data()), 16),
        sections);
    return fmt::format("{}checksum {:08x}\n", body, Crc32(std::as_bytes(std::span(body))));
  }

  std::string Text() const {
    model.Write(folder.Path("text"), /*binary=*/false);
    return folder.Read("text");
  }

  std::string Store(const std::string& bytes) const {
    std::remove(folder.Path("m.nnet").c_str());  // Overwriting a file waits for the disk.
    return folder.Write("m.nnet", bytes);
  }
  std::string Refusal(const std::string& bytes) const {
    return ErrorOf([&] { OpenModel(Store(bytes)); });
  }

  const TemporaryFolder folder;
  Model model;
};

TEST_F(OpenModelTest, EachFormOpensFromAFileAPipeGzipAndAnOffset) {
  for (const std::string& bytes : {model.ToFile().ToBytes(), Text(), Format1()}) {
    const std::string path = Store(bytes);
    WriteAll(path + ".gz", bytes);
    for (const std::string& name :
         {path, path + ".gz", "cat " + path + " |", folder.Write("inside", "id " + bytes) + ":3"}) {
      EXPECT_EQ(OpenModel(name).ToFile().Checksum(), model.ToFile().Checksum()) << name;
    }
    EXPECT_THAT(ErrorOf([&] { OpenModel("cat " + path + "; exit 7 |"); }), HasSubstr("status 7"));
  }
}

// A header's length may begin with the byte that begins one of EESEN's files.
TEST_F(OpenModelTest, AHeaderOfAnyLengthIsRecognised) {
  const std::string whole = model.ToFile().ToBytes();
  const std::string data = whole.substr(whole.size() - 16);
  std::string header = whole.substr(8, whole.size() - 8 - data.size());
  for (int i = 0; i < 256; ++i) {
    const uint64_t length = (header += ' ').size();
    std::string bytes(reinterpret_cast<const char*>(&length), 8);
    ASSERT_EQ(OpenModel(Store(bytes.append(header).append(data))).weights, model.weights) << length;
  }
}

TEST_F(OpenModelTest, FileCutOrChangedAnywhereIsRefusedByName) {
  for (const std::string& whole : {model.ToFile().ToBytes(), Text(), Format1()}) {
    for (size_t i = 0; i + 1 < whole.size(); ++i) {
      std::string changed = whole;
      changed[i] ^= 0x10;
      EXPECT_THAT(Refusal(changed), HasSubstr("m.nnet: ")) << i;
      EXPECT_THAT(Refusal(whole.substr(0, i)), HasSubstr("m.nnet: ")) << i;
    }
  }
}

TEST_F(OpenModelTest, AModelThatIsCutWhileInUseGivesNoScoresAndOthersStillDo) {
  const std::unique_ptr<Device> device = NewCpuDevice(1);
  const auto score = [&](const Model& opened) {
    const Weights weights(*device, opened);
    return Scorer(*device, weights, opened).Score("u", Matrix(1, 1));
  };
  const Model cut = OpenModel(Store(model.ToFile().ToBytes()));
  const Model whole = OpenModel(folder.Write("other.nnet", model.ToFile().ToBytes()));
  std::filesystem::resize_file(folder.Path("m.nnet"), 0);
  EXPECT_THAT(ErrorOf([&] { score(cut); }), HasSubstr("m.nnet changed while"));
  EXPECT_EQ(score(whole).cols(), 2);
}

TEST_F(OpenModelTest, OtherFilesGetTheCure) {
  EXPECT_THAT(Refusal("<Nnet>\n"), HasSubstr("net-initialize"));
  EXPECT_THAT(Refusal("ossicle-model 99\n"), AllOf(HasSubstr("version 99"), HasSubstr("Update")));
  EXPECT_THAT(Refusal(""), HasSubstr("cut short"));
}

TEST_F(OpenModelTest, Format1TakesInTheSearchOptionsBesideItAndFormat2DoesNot) {
  folder.Write("transcribe.conf",
               "\xEF\xBB\xBF# private\r\n--beam=3 # too\r\n--acoustic-scale=0.7");
  const TemporaryFolder elsewhere;
  std::filesystem::create_symlink(Store(Format1()), elsewhere.Path("link"));
  EXPECT_EQ(OpenModel(elsewhere.Path("link")).search_defaults, "--beam=3\n--acoustic-scale=0.7\n");
  EXPECT_EQ(OpenModel(Store(model.ToFile().ToBytes())).search_defaults, "");
}

TEST_F(OpenModelTest, Format1WantsPriorsIfItWasTrainedOrLiesBesideCounts) {
  EXPECT_EQ(OpenModel(Store(Format1())).prior_scale, 0);
  EXPECT_EQ(OpenModel(Store(Format1("label-counts numbers 2\n5 2\n"))).prior_scale, 1);
  folder.Write("label.counts", "[ 5 2 ]");
  EXPECT_EQ(OpenModel(Store(Format1())).prior_scale, 1);
  EXPECT_EQ(OpenModel(Store(model.ToFile().ToBytes())).prior_scale, 0);
}

TEST_F(OpenModelTest, AnEarlyCheckpointGetsWhatItLacks) {
  const std::string path = Store(Format1(R"(moments numbers 1
5
moments-of-rank-1 numbers 1
6
weights-of-epoch-2 numbers 1
7
training lines 1
{"batches_done":3,"identity":{"topology":"89d3b3c8"},"plan_checksum":9,"steps_done":4}
)"));
  ModelFileType type{};
  const ModelFile file = OpenModelFile(path, &type);
  EXPECT_EQ(type, ModelFileType::kCheckpoint);
  EXPECT_THAT(file.Floats("training.moments.0"), ElementsAre(5));
  EXPECT_THAT(file.Floats("training.moments.1"), ElementsAre(6));
  EXPECT_THAT(file.Floats("training.best_weights.2"), ElementsAre(7));
  EXPECT_EQ(
      file.Text("training"),
      R"({"epoch_before_last":{"errors":0,"labels":0,"loss":0.0,"utterances":0},"identity":{},)"
      R"("position":{"batches_done":3,"first_batch":0,"plan_checksum":9,"set_aside":"","used":""},)"
      R"("ranks":[{"loss_scale":{"factor":4096.0,"good_steps":0},"updates":4}],"steps_done":4})"
      "\n");
}

TEST_F(OpenModelTest, OtherKindsAreRefusedFromTheirStart) {
  const auto refusal = [&](const std::string& bytes) {
    return ErrorOf([&] { OpenModel(folder.Write("m", bytes)); });
  };
  EXPECT_THAT(refusal("<Nnet>\n<Lstm> <InputDim> 2 <CellDim> 2 <ParamRange> 0.1\n"),
              HasSubstr("net-initialize"));
  EXPECT_THAT(refusal(std::string(1, '\0') + "B<TransitionModel> "), HasSubstr("neither"));
  // The command's failure would be the message, had its output been read to the end.
  EXPECT_THAT(ErrorOf([] { OpenModel("yes utt | head -c 9000000; exit 7 |"); }),
              HasSubstr("not a model"));
}

TEST_F(OpenModelTest, Format1TextCutOrWithAbsurdSizesIsRefusedByName) {
  const auto text = [](std::string_view dim, std::string_view heading) {
    return fmt::format(
        "ossicle-model 1\ntopology lines 2\n<AffineTransform> <InputDim> {} <OutputDim> 2\n"
        "<Softmax> <InputDim> 2 <OutputDim> 2\nweights {}\n1 2 3 4\nchecksum none",
        dim, heading);
  };
  const std::string whole = text("1", "numbers 4");
  EXPECT_EQ(OpenModel(folder.Write("m", whole)).weights.size(), 4);
  std::vector<std::string> broken = {
      text("1048576", "numbers 4"), text("1", "numbers 18446744073709551615"),
      text("1", "float32 4611686018427387904"), text("1", "lines 18446744073709551615")};
  for (size_t size = 0; size < whole.size(); ++size) broken.push_back(whole.substr(0, size));
  for (const std::string& bytes : broken) {
    EXPECT_THAT(ErrorOf([&] { OpenModel(folder.Write("m", bytes)); }), HasSubstr("/m: ")) << bytes;
  }
}

}  // namespace
}  // namespace ossicle
