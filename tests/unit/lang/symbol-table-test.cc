#include "lang/symbol-table.h"

#include <gmock/gmock.h>

#include "lang/units.h"
#include "support/files.h"

namespace ossicle {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(SymbolTableTest, ReadsAnyOrderAndWritesById) {
  const TemporaryFolder folder;
  const SymbolTable table = SymbolTable::Read(folder.Write("in",
                                                           "\xEF\xBB\xBF"
                                                           "b\t7\r\n\r\n<eps> 0\r\ne\u0301  2"));
  EXPECT_EQ(table.Find("b"), 7);
  EXPECT_EQ(table.Find("c"), std::nullopt);
  EXPECT_EQ(table.Symbol(2), "\u00E9");
  EXPECT_THAT(ErrorOf([&] { table.Symbol(3); }), HasSubstr("in has no symbol with the id 3"));
  table.Write(folder.Path("out"));
  EXPECT_EQ(folder.Read("out"), "<eps> 0\n\u00E9 2\nb 7\n");
}

TEST(SymbolTableTest, NamesTheLineOfAFault) {
  const TemporaryFolder folder;
  for (const char* second : {"a 2", "b 1", "b", "b 2 3", "b two", "b -2"}) {
    const std::string path = folder.Write("words", std::string("a 1\n") + second);
    EXPECT_THAT(ErrorOf([&] { SymbolTable::Read(path); }), HasSubstr("words:2: ")) << second;
  }
}

TEST(UnitsTest, AreNumberedByTheirIdColumn) {
  const TemporaryFolder folder;
  EXPECT_THAT(ReadUnits(folder.Write("units", "a 3\nb 1\nc 2\n")), ElementsAre("b", "c", "a"));
  EXPECT_THAT(ErrorOf([&] { ReadUnits(folder.Write("units", "a 1\nb 3\n")); }),
              HasSubstr("no unit has the id 2"));
  EXPECT_THAT(ErrorOf([&] { ReadUnits(folder.Write("units", "<blk> 0\na 1\n")); }),
              HasSubstr("the blank's"));
}

TEST(UnitsTest, ADifferenceNamesBothLists) {
  const auto compare_with = [](const std::vector<std::string>& units) {
    RequireSameUnits({"a", "b"}, "model", units, "graph");
  };
  EXPECT_NO_THROW(compare_with({"a", "b"}));
  EXPECT_THAT(ErrorOf([&] {
                compare_with({"a", "c"});
              }),
              AllOf(HasSubstr("model"), HasSubstr("graph"), HasSubstr("unit 2 is \"b\"")));
  EXPECT_THAT(ErrorOf([&] { compare_with({"a"}); }), HasSubstr("missing in the second"));
}

}  // namespace
}  // namespace ossicle
