#include <gmock/gmock.h>

#include <map>

#include "io/table-loop.h"
#include "support/arbitrary.h"
#include "support/files.h"
#include "support/matrices.h"

namespace ossicle {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

template <typename T>
std::map<std::string, T> ReadTable(const std::string& rspecifier) {
  std::map<std::string, T> table;
  for (TableReader<T> reader(rspecifier); reader.Next();) table[reader.key()] = reader.value();
  return table;
}

class TableTest : public testing::Test {
 protected:
  void WriteMatrices(const std::string& wspecifier) const {
    TableWriter writer(wspecifier);
    for (const auto& [key, matrix] : matrices) writer.Write(key, matrix);
    writer.Commit();
  }

  const TemporaryFolder folder;
  const std::string ark = folder.Path("with space.ark");
  const std::string scp = folder.Path("a.scp");
  const std::map<std::string, Matrix> matrices = {
      {"a", RandomMatrix(3, 2, 1)}, {"b", Matrix()}, {"c", RandomMatrix(900, 40, 2)}};
};

TEST_F(TableTest, EveryFormGivesBackWhatWasWritten) {
  for (const std::string mode : {"", ",t"}) {
    WriteMatrices("ark,scp" + mode + ":" + ark + "," + scp);
    EXPECT_EQ(ReadTable<Matrix>("ark:" + ark), matrices);
    EXPECT_EQ(ReadTable<Matrix>("scp:" + scp), matrices);
    EXPECT_EQ(ReadTable<Matrix>("ark:gzip -c '" + ark + "' |"), matrices);
  }
  WriteMatrices("ark:| cat > '" + ark + "'");
  EXPECT_EQ(ReadTable<Matrix>("ark:" + ark), matrices);
  WriteMatrices("ark:" + ark + ".gz");
  EXPECT_EQ(ReadTable<Matrix>("ark:gzip -dc '" + ark + ".gz' |"), matrices);
}

template <typename Draw>
void ExpectAnyTableReadsBack(const std::string& ark, const std::string& scp, const Draw& draw) {
  ForManySeeds([&](Random& random) {
    using T = decltype(draw(random, 0));
    std::map<std::string, T> table;
    for (const std::string& key : AnyWords(random, 4)) {
      table[key] = draw(random, random.Integer(0, 5));
    }
    TableWriter writer(fmt::format("ark,scp,{}:{},{}", random.Bits() % 2 ? 't' : 'b', ark, scp));
    for (const auto& [key, value] : table) writer.Write(key, value);
    writer.Commit();
    EXPECT_EQ(ReadTable<T>("ark:" + ark), table);
    EXPECT_EQ(ReadTable<T>("scp:" + scp), table);
  });
}

template <typename Real>
BasicMatrix<Real> AnyMatrix(Random& random, int rows) {
  const int cols = rows == 0 ? 0 : random.Integer(1, 5);
  return {rows, cols, AnyNumbers<Real>(random, rows * cols)};
}

TEST_F(TableTest, AnyTableOfAnyTypeReadsBackExactly) {
  ExpectAnyTableReadsBack(ark, scp, AnyMatrix<float>);
  ExpectAnyTableReadsBack(ark, scp, AnyMatrix<double>);
  ExpectAnyTableReadsBack(ark, scp, AnyNumbers<float>);
  ExpectAnyTableReadsBack(ark, scp, AnyNumbers<int>);
  ExpectAnyTableReadsBack(ark, scp, AnyWords);
  ExpectAnyTableReadsBack(ark, scp, [](Random& random, int) { return AnyNumber<float>(random); });
}

TEST_F(TableTest, ScriptAloneSaysWhereEachEntryGoes) {
  folder.Write("a.scp", "c " + folder.Path("c.mat") + "\n");
  WriteMatrices("scp,p:" + scp);
  EXPECT_EQ(ReadObject<Matrix>(folder.Path("c.mat")), matrices.at("c"));
  EXPECT_THAT(ErrorOf([&] { WriteMatrices("scp:" + scp); }), HasSubstr("where to write a"));
}

TEST_F(TableTest, RangesSelectRowsAndColumns) {
  const std::string path = folder.Write("m", "[ 1 2 3\n4 5 6\n7 8 9 ]");
  EXPECT_EQ(ReadObject<Matrix>(path + "[1:2]"), Matrix(2, 3, {4, 5, 6, 7, 8, 9}));
  EXPECT_EQ(ReadObject<Matrix>(path + "[:,1:1]"), Matrix(3, 1, {2, 5, 8}));
  EXPECT_EQ(ReadObject<Matrix>(path + "[2:4,0:1]"), Matrix(1, 2, {7, 8}));
  EXPECT_THAT(ErrorOf([&] { ReadObject<Matrix>(path + "[0:9]"); }), HasSubstr("3 rows"));
}

TEST_F(TableTest, TextAsPeopleSaveItReadsAsTheCleanFile) {
  const std::map<std::string, Words> clean = {{"a", {"x", "y"}}, {"b", {}}, {"c", {"z"}}};
  for (const char* text :
       {"a x y\nb\nc z\n", "a x y\r\nb\r\nc z\r\n", "a x y\rb\rc z", "\n\n a\tx \t y \n\nc z\nb",
        "\uFEFFa x y\nb \nc z", "a\u00A0x\u3000y\n\u3000\nb\u00A0\n\uFEFFc\u2003 z",
        "\xEF\xBB\xBF\r\na x y\nb \nc z"}) {
    EXPECT_EQ(ReadTable<Words>("ark:" + folder.Write("text", text)), clean) << text;
  }
}

TEST_F(TableTest, OtherEncodingsAreNamedWithTheLine) {
  const std::string latin = folder.Write("latin", "a x\r\n\r\nb caf\xE9\r\n");
  EXPECT_THAT(ErrorOf([&] { ReadTable<Words>("ark:" + latin); }),
              AllOf(HasSubstr("latin:3"), HasSubstr("Latin-1")));
  const std::string wide = folder.Write("wide", {"u\0 \0x\0\n\0", 8});
  for (const std::string kind : {"ark:", "scp:"}) {
    EXPECT_THAT(ErrorOf([&] { ReadTable<Words>(kind + wide); }),
                AllOf(HasSubstr("wide:1"), HasSubstr("UTF-16")));
  }
}

TEST_F(TableTest, ArchiveCutAnywhereInsideAnEntryIsAnError) {
  TableWriter writer("ark:" + ark);
  writer.Write("first", Matrix(1, 2));
  writer.Write("other", Matrix(1, 2));
  writer.Commit();
  const std::string whole = folder.Read("with space.ark");
  for (size_t size = 1; size < whole.size(); ++size) {
    if (size == whole.size() / 2) continue;
    const std::string cut = folder.Write("cut.ark", whole.substr(0, size));
    EXPECT_THAT(ErrorOf([&] { ReadTable<Matrix>("ark:" + cut); }), HasSubstr("cut.ark")) << size;
  }
}

TEST_F(TableTest, FailedCommandNamesTheUtteranceAndStatus) {
  const std::string good = folder.Write("m", "[ 1 ]");
  folder.Write("a.scp", "u1 cat " + good + " |\nu2 (exit 3) | cat " + good + " |\n");
  EXPECT_THAT(ErrorOf([&] { ReadTable<Matrix>("scp:" + scp); }),
              AllOf(HasSubstr("a.scp:2: u2"), HasSubstr("status 3")));
  EXPECT_EQ(ReadTable<Matrix>("scp,p:" + scp).size(), 1);

  folder.Write("a.scp", "u1 " + good + " |\n");
  EXPECT_THAT(ErrorOf([&] { ReadTable<Matrix>("scp:" + scp); }),
              AllOf(HasSubstr("u1"), HasSubstr("status 126"), HasSubstr("remove the \"|\"")));
}

TEST_F(TableTest, RandomAccessFindsKeysInAnyOrder) {
  WriteMatrices("ark,scp:" + ark + "," + scp);
  for (const std::string& rspecifier : {"ark:" + ark, "ark,s:" + ark, "scp:" + scp}) {
    RandomTableReader<Matrix> table(rspecifier);
    for (const char* key : {"c", "a", "c", "b"}) EXPECT_EQ(*table.Find(key), matrices.at(key));
    EXPECT_EQ(table.Find("bb"), nullptr);
  }
}

TEST_F(TableTest, BrokenPromisesOfOrderAreErrors) {
  RandomTableReader<int> sorted("ark,s,cs:" + folder.Write("sorted", "a 1\nc 3\n"));
  EXPECT_EQ(sorted.Find("b"), nullptr);
  EXPECT_EQ(*sorted.Find("c"), 3);
  EXPECT_THAT(ErrorOf([&] { sorted.Find("a"); }), HasSubstr("drop the cs"));

  RandomTableReader<int> unsorted("ark,s:" + folder.Write("unsorted", "b 1\na 3\n"));
  EXPECT_THAT(ErrorOf([&] { unsorted.Find("c"); }), HasSubstr("unsorted:2: a"));

  RandomTableReader<int> repeated("ark:" + folder.Write("repeated", "a 1\na 3\n"));
  EXPECT_THAT(ErrorOf([&] { repeated.Find("c"); }), HasSubstr("twice"));
}

TEST_F(TableTest, SkippedEntriesAreNamedAndCounted) {
  const std::string in = "ark:" + folder.Write("in", "a 1\nb -1\nc 2\n");
  Tally tally;
  const std::string log = LogOf([&] {
    tally = MapTable<int>(in, "ark,t:" + folder.Path("out"), [](int value) {
      if (value < 0) throw Skip("negative", "it is {}.", value);
      return IntVector{value, value};
    });
  });
  EXPECT_THAT(log, HasSubstr("skipping b: it is -1."));
  EXPECT_EQ(tally.Summary(), "2 utterances done, 1 skipped (1 negative)");
  EXPECT_EQ(folder.Read("out"), "a 1 1 \nc 2 2 \n");
}

TEST_F(TableTest, FinishingNothingIsAnErrorAndWritesNothing) {
  const std::string in = "ark:" + folder.Write("in", "a 1\n");
  EXPECT_THAT(ErrorOf([&] {
                MapTable<int>(in, "ark,scp:" + ark + "," + scp,
                              [](int) -> int { throw Skip("bad", "bad."); });
              }),
              HasSubstr("1 skipped"));
  EXPECT_THAT(folder.List(), ElementsAre("in"));
}

TEST_F(TableTest, MistakenSpecifiersGetTheCure) {
  EXPECT_THAT(ErrorOf([] { TableReader<int>("feats.scp"); }), HasSubstr("scp:feats.scp"));
  EXPECT_THAT(ErrorOf([] { TableReader<int>("ark,x:-"); }), HasSubstr("\"x\""));
  EXPECT_THAT(ErrorOf([&] { TableWriter("ark,scp:" + ark); }), HasSubstr("both files"));
  EXPECT_THAT(ErrorOf([&] { TableWriter("ark,scp:" + ark + "," + ark); }), HasSubstr("twice"));
  EXPECT_THAT(folder.List(), IsEmpty());
}

}  // namespace
}  // namespace ossicle
