#include "io/mapped-file.h"

#include <gmock/gmock.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "io/input.h"
#include "io/output.h"
#include "support/files.h"

namespace ossicle {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;

class MappedFileTest : public testing::Test {
 protected:
  MappedFileTest() {
    // File times are coarse, and a change must not get the time of the first writing.
    fs::last_write_time(path, fs::last_write_time(path) - std::chrono::hours(1));
    mapped = Input(path).Contents();
  }

  void ExpectNothingCanBeWritten() {
    EXPECT_THAT(ErrorOf([&] { WriteAll(folder.Path("result"), "wrong"); }),
                AllOf(HasSubstr("/data changed while"), HasSubstr("rename it with mv")));
    EXPECT_THAT(folder.List(), testing::ElementsAre("data"));
    mapped = {};
    WriteAll(folder.Path("result"), "right");
  }

  const TemporaryFolder folder;
  const std::string contents = std::string(300'000, 'x');
  const std::string path = folder.Write("data", contents);
  SharedBytes mapped;
};

TEST_F(MappedFileTest, AFileThatIsReplacedOrRemovedStaysAsItWas) {
  WriteAll(path, "new");
  fs::remove(path);
  EXPECT_EQ(AsText(mapped), contents);
  RequireMappedFilesIntact();
}

TEST_F(MappedFileTest, ReleasedPagesReadAsBeforeAndOtherMemoryIsUntouched) {
  ReleaseMappedPages(std::as_bytes(mapped.span().subspan(5000, 200'000)));
  ReleaseMappedPages(std::as_bytes(std::span(contents)));
  EXPECT_EQ(AsText(mapped), std::string(300'000, 'x'));
  EXPECT_EQ(contents, AsText(mapped));
}

TEST_F(MappedFileTest, AFileThatIsCutIsAnErrorAndNoCrash) {
  fs::resize_file(path, 10);
  EXPECT_EQ(mapped[200'000], 0);
  ExpectNothingCanBeWritten();
}

TEST_F(MappedFileTest, AFileThatIsRewrittenInPlaceIsAnError) {
  folder.Write("data", std::string(contents.size(), 'y'));
  ExpectNothingCanBeWritten();
}

TEST_F(MappedFileTest, AnyOtherBusErrorStillEndsTheProgram) {
  EXPECT_DEATH(std::raise(SIGBUS), "");
}

TEST(MappedFileDeathTest, AnEarlierHandlerGetsOtherBusErrors) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // A new process, which has mapped nothing yet.
  const auto map_and_raise = [] {
    std::signal(SIGBUS, [](int) { std::_Exit(7); });
    const SharedBytes mapped = Input("/proc/self/exe").Contents();
    std::raise(SIGBUS);
  };
  EXPECT_EXIT(map_and_raise(), testing::ExitedWithCode(7), "");
}

TEST_F(MappedFileTest, WhatCannotBeMappedIsReadWholeEvenAfterAPeek) {
  WriteAll(path + ".gz", contents);
  for (const std::string& name : {path, path + ".gz", "cat " + path + " |"}) {
    Input input(name);
    EXPECT_EQ(input.Peek(3), "xxx");
    EXPECT_EQ(AsText(input.Contents()), contents) << name;
  }
  EXPECT_TRUE(Input(folder.Write("empty", "")).Contents().empty());
}

}  // namespace
}  // namespace ossicle
