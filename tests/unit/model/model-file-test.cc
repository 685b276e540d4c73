#include "model/model-file.h"

#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <sstream>

#include "io/safetensors.h"
#include "support/arbitrary.h"
#include "support/files.h"

namespace ossicle {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::ElementsAreArray;
using testing::HasSubstr;

class ModelFileTest : public testing::Test {
 protected:
  ModelFileTest() {
    file.AddText("pipeline", "--subsample=3");
    file.AddTensor({"matrix", {2, 1}, std::vector<float>{0.5, -1}});
  }

  std::string Bytes(bool binary) const {
    file.Write(folder.Path("m"), binary);
    return folder.Read("m");
  }

  /// The binary form, after `change(safetensors)`.
  template <typename Change>
  std::string Edited(Change change) const {
    const std::string bytes = file.ToBytes();
    Safetensors stored = Safetensors::Parse(std::vector(bytes.begin(), bytes.end()));
    change(stored);
    std::ostringstream stream;
    stored.Write(stream);
    return stream.str();
  }

  static std::string Refusal(const std::string& bytes) {
    return ErrorOf([&] { ModelFile::FromBytes(bytes); });
  }

  const TemporaryFolder folder;
  ModelFile file;
};

TEST_F(ModelFileTest, AnyContentsReadBackExactly) {
  ForManySeeds([&](Random& random) {
    std::string text;
    for (int left = random.Integer(0, 3); left > 0; --left) {
      text += fmt::format("{}\n", fmt::join(AnyWords(random, random.Integer(0, 3)), " "));
    }
    const std::vector<float> values = AnyNumbers<float>(random, random.Integer(0, 40));
    file = {};
    file.AddFloats("before", values);
    file.AddText("text", text);
    file.AddFloats("after", values);
    const ModelFile read = ModelFile::FromBytes(Bytes(/*binary=*/random.Bits() % 2 == 0));
    EXPECT_EQ(read.Text("text"), text);
    EXPECT_THAT(read.Floats("before"), ElementsAreArray(values));
    EXPECT_THAT(read.Floats("after"), ElementsAreArray(values));
  });
}

TEST_F(ModelFileTest, EditedTextOpensOnceItsChecksumIsWaived) {
  std::string text = Bytes(/*binary=*/false);
  text.replace(text.find("--subsample=3"), 13, "--subsample=12");
  EXPECT_THAT(Refusal(text), HasSubstr("checksum none"));
  text.replace(text.size() - 17, 16, "none");
  EXPECT_EQ(ModelFile::FromBytes(text).Text("pipeline"), "--subsample=12\n");
}

TEST_F(ModelFileTest, OtherLineEndingsAreNoEdit) {
  std::string text;
  for (const char c : Bytes(/*binary=*/false)) text += c == '\n' ? " \r\n" : std::string(1, c);
  EXPECT_EQ(ModelFile::FromBytes(text + "\r\n").ToBytes(), file.ToBytes());
}

TEST_F(ModelFileTest, MistakesInTextNameTheirLine) {
  EXPECT_THAT(Refusal("ossicle-model 2\n\nm numbers 2 2\n1 2 3 4 5\nchecksum none"),
              HasSubstr("line 3, \"m numbers 2 2\": a section has 5 values, not 4"));
  EXPECT_THAT(Refusal("ossicle-model 2\nunits lines 1\na\nb\nchecksum none"),
              HasSubstr("line 4, \"b\": this is not a heading"));
  EXPECT_THAT(Refusal("ossicle-model 2\nm numbers 4294967296 4294967296\nchecksum none"),
              HasSubstr("impossible"));
}

TEST_F(ModelFileTest, EditedSafetensorsOpenOnceTheChecksumIsWaived) {
  const auto transpose = [](Safetensors& stored) { stored.tensors[0].shape = {1, 2}; };
  EXPECT_THAT(Refusal(Edited(transpose)), HasSubstr(R"(set "checksum" to "none")"));
  const ModelFile read = ModelFile::FromBytes(Edited([&](Safetensors& stored) {
    transpose(stored);
    stored.metadata["checksum"] = "none";
  }));
  EXPECT_THAT(read.FindTensor("matrix")->shape, ElementsAre(1, 2));
}

TEST_F(ModelFileTest, OtherSafetensorsGetTheCure) {
  EXPECT_THAT(Refusal(Edited([](Safetensors& stored) { stored.metadata.clear(); })),
              HasSubstr("not an Ossicle model"));
  EXPECT_THAT(Refusal(Edited([](Safetensors& stored) { stored.metadata["ossicle-model"] = "3"; })),
              AllOf(HasSubstr("version 3"), HasSubstr("Update Ossicle")));
  EXPECT_THAT(Refusal(Edited([](Safetensors& stored) { stored.tensors[0].dtype = "I32"; })),
              HasSubstr("\"matrix\" is I32. Save it as F32"));
}

}  // namespace
}  // namespace ossicle
