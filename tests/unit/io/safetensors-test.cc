#include "io/safetensors.h"

#include <gmock/gmock.h>

#include <sstream>

#include "base/error.h"
#include "support/files.h"

namespace ossicle {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

SharedBytes BytesOf(std::string_view text) { return std::vector(text.begin(), text.end()); }

std::string FileOf(std::string_view header, std::string_view data) {
  const uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), 8).append(header).append(data);
}

std::string Refusal(std::string_view header, std::string_view data = "") {
  return ErrorOf([&] { Safetensors::Parse(BytesOf(FileOf(header, data))); });
}

/// A member of the header.
std::string Entry(std::string_view name, std::string_view shape, std::string_view offsets,
                  std::string_view dtype = "U8") {
  return fmt::format(R"("{}":{{"dtype":"{}","shape":[{}],"data_offsets":[{}]}})", name, dtype,
                     shape, offsets);
}

template <typename... Entries>
std::string Header(const Entries&... entries) {
  std::string header = (... + ("," + std::string(entries))) + "}";
  header[0] = '{';
  return header;
}

TEST(SafetensorsTest, TensorsPointIntoTheFileInTheOrderOfTheirData) {
  const SharedBytes bytes =
      BytesOf(FileOf(Header(Entry("a", "", "2,10", "I64"), R"("__metadata__":{"k":"\u00e9"})",
                            Entry("b", "1,1", "0,2", "BF16"), Entry("empty", "3,0", "2,2")) +
                         "  ",
                     "bbaaaaaaaa"));
  const Safetensors file = Safetensors::Parse(bytes);
  EXPECT_THAT(file.metadata, ElementsAre(Pair("k", "é")));
  ASSERT_EQ(file.tensors.size(), 3);
  EXPECT_EQ(file.tensors[0].dtype, "BF16");
  EXPECT_THAT(file.tensors[0].shape, ElementsAre(1, 1));
  EXPECT_EQ(AsText(file.tensors[0].data), "bb");
  EXPECT_EQ(file.tensors[1].name, "empty");
  EXPECT_EQ(file.tensors[2].data.data(), bytes.end() - 8);
}

TEST(SafetensorsTest, MetadataMayBeAbsentOrNull) {
  for (const char* header : {"{}", R"({"__metadata__":null})"}) {
    EXPECT_TRUE(Safetensors::Parse(BytesOf(FileOf(header, ""))).metadata.empty());
  }
}

TEST(SafetensorsTest, WritingKeepsTheOrderAndAlignsTheData) {
  std::ostringstream stream;
  Safetensors{{{"k", "\"\n"}}, {{"z", "U8", {1}, BytesOf("1")}, {"a", "I16", {}, BytesOf("23")}}}
      .Write(stream);
  std::string header =
      R"({"__metadata__":{"k":"\"\n"},"a":{"data_offsets":[1,3],"dtype":"I16","shape":[]},)"
      R"("z":{"data_offsets":[0,1],"dtype":"U8","shape":[1]}})";
  header.resize(3 * 64 - 8, ' ');
  EXPECT_EQ(stream.str(), FileOf(header, "123"));
}

TEST(SafetensorsTest, DataMustBeCoveredExactly) {
  const std::string first = Entry("a", "2", "0,2");
  EXPECT_THAT(Refusal(Header(first, Entry("b", "2", "1,3")), "123"), HasSubstr("\"b\" overlaps"));
  EXPECT_THAT(Refusal(Header(first, Entry("b", "2", "0,2")), "12"), HasSubstr("\"b\" overlaps"));
  EXPECT_THAT(Refusal(Header(first, Entry("b", "1", "3,4")), "1234"), HasSubstr("hole"));
  EXPECT_THAT(Refusal(Header(first), "123"), HasSubstr("1 bytes follow"));
  EXPECT_THAT(Refusal(Header(first), "1"), HasSubstr("cut short"));
  EXPECT_THAT(Refusal(Header(first, first), "12"), HasSubstr("\"a\" twice"));
}

TEST(SafetensorsTest, SizesThatOverflowOrDisagreeAreRefused) {
  EXPECT_THAT(Refusal(Header(Entry("a", "4294967296,4294967296", "0,0"))), HasSubstr("impossible"));
  EXPECT_THAT(Refusal(Header(Entry("a", "4611686018427387904", "0,0", "F32"))),
              HasSubstr("impossible"));
  for (const char* offsets : {"0,3", "2,0", "0", "0,2,2"}) {
    EXPECT_THAT(Refusal(Header(Entry("a", "2", offsets)), "12"), HasSubstr("do not span"));
  }
  for (const char* size : {"-1", "1.5", "\"1\"", "18446744073709551615", "1e30"}) {
    EXPECT_THAT(Refusal(Header(Entry("a", size, "0,1")), "1"), HasSubstr("whole numbers")) << size;
  }
  EXPECT_THAT(Refusal(Header(Entry("a", "1", "0,1", "F9")), "1"), HasSubstr("\"F9\" is unknown"));
}

TEST(SafetensorsTest, HeadersOfAnotherStructureAreRefused) {
  for (const char* header :
       {"{", "{}x", R"({"a":1})", R"({"a":[]})", R"({"a":{}})", "{\"\xFF\":{}}",
        R"({"__metadata__":{"k":1}})", R"({"a":{"dtype":1e999}})"}) {
    EXPECT_THAT(Refusal(header), HasSubstr("its header is wrong")) << header;
  }
}

TEST(SafetensorsTest, HugeAndDeepHeadersAreRefused) {
  EXPECT_THAT(Refusal(R"({"a":{"shape":)" + std::string(1'000'000, '[')), HasSubstr("too deeply"));
  std::string sizes = "1";
  while (sizes.size() < 5'000'000) sizes += ",1";
  EXPECT_THAT(Refusal(Header(Entry("a", sizes, "0,1")), "1"), HasSubstr("more than"));
  std::string file = FileOf("{}", "");
  file[3] = '\x7F';
  EXPECT_THAT(ErrorOf([&] { Safetensors::Parse(BytesOf(file)); }), HasSubstr("the limit is"));
}

}  // namespace
}  // namespace ossicle
