#include <sys/resource.h>

#include <csignal>
#include <future>

#include "fake-hub.h"

namespace ossicle {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;
using testing::StartsWith;

// The cache.

TEST_F(HubTest, FillsTheCacheInTheStandardLayout) {
  HubRepository model = Open();
  const std::string snapshot = InCache("snapshots/") + kCommit;
  EXPECT_EQ(model.Fetch("config.json"), snapshot + "/config.json");
  EXPECT_EQ(model.Fetch("vocab.json"), std::nullopt);
  EXPECT_EQ(Contents(model.Fetch("sub/my config.json")), kConfig);
  EXPECT_EQ(Contents(model.Fetch(kWeightsFile)), weights_);

  EXPECT_EQ(model.commit(), kCommit);
  EXPECT_EQ(Contents(InCache("refs/main")), kCommit);
  EXPECT_THAT(ListCache("blobs"), testing::UnorderedElementsAre(kConfigSum, kWeightsSum));
  EXPECT_THAT(ListCache(".no_exist"), ElementsAre(std::string(kCommit) + "/vocab.json"));
  EXPECT_EQ(fs::read_symlink(snapshot + "/config.json"), fs::path("../../blobs") / kConfigSum);
  EXPECT_EQ(fs::read_symlink(snapshot + "/sub/my config.json"),
            fs::path("../../../blobs") / kConfigSum);
}

TEST_F(HubTest, ASecondStartMakesNoRequest) {
  for (const bool second : {false, true}) {
    HubRepository model = Open();
    EXPECT_EQ(Contents(model.Fetch("config.json")), kConfig);
    EXPECT_EQ(model.Fetch("vocab.json"), std::nullopt);
    EXPECT_EQ(Contents(model.Fetch(kWeightsFile)), weights_);
    EXPECT_EQ(hub_.TakeRequests().empty(), second);
  }
}

TEST_F(HubTest, OfflineItMakesNoRequestAndNamesWhatIsMissing) {
  settings_.offline = true;
  EXPECT_THAT(ErrorOfFetching("config.json"),
              AllOf(StartsWith("hf:owner/name: "), HasSubstr("HF_HUB_OFFLINE")));
  EXPECT_THAT(hub_.TakeRequests(), IsEmpty());
  settings_.offline = false;
  Fetch("config.json");
  hub_.TakeRequests();

  settings_.offline = settings_.refresh = true;
  EXPECT_EQ(Fetch("config.json"), kConfig);
  EXPECT_THAT(ErrorOfFetching(kWeightsFile),
              AllOf(HasSubstr("model.safetensors is not in"), HasSubstr("HF_HUB_OFFLINE")));
  EXPECT_THAT(hub_.TakeRequests(), IsEmpty());
}

TEST_F(HubTest, ASnapshotWithWeightsServesWhileTheHubIsOutOfOrder) {
  Fetch(kWeightsFile);
  hub_.TakeRequests();
  hub_fault_ = [](const Request&, Reply& reply) { reply = {503, {}, ""}; };
  HubRepository model = Open();
  EXPECT_EQ(model.Fetch("vocab.json"), std::nullopt);
  EXPECT_EQ(model.Fetch("added_tokens.json"), std::nullopt);
  EXPECT_EQ(Contents(model.Fetch(kWeightsFile)), weights_);
  EXPECT_THAT(hub_.TakeRequests(), SizeIs(1));
  EXPECT_THAT(model.doubt(), HasSubstr("503"));
  EXPECT_THAT(ErrorOf([&] { model.Fetch("adapter.fra.safetensors"); }), HasSubstr("503"));
  EXPECT_THAT(ListCache(".no_exist"), IsEmpty());
}

TEST_F(HubTest, ADeletedBlobIsFetchedAgain) {
  Fetch(kWeightsFile);
  fs::remove(InCache("blobs/") + kWeightsSum);
  EXPECT_EQ(Fetch(kWeightsFile), weights_);
}

TEST_F(HubTest, ManyFetchAtOnceAndOneDownloads) {
  // Each opens the lock for itself, so threads exclude each other as processes do.
  std::vector<std::future<std::string>> results(6);
  for (auto& result : results) {
    result = std::async(std::launch::async, [&] { return Fetch(kWeightsFile); });
  }
  for (auto& result : results) EXPECT_EQ(result.get(), weights_);
  EXPECT_THAT(TakeRanges(), ElementsAre(""));
}

// Commits.

TEST_F(HubTest, ABranchStaysAtItsCommitUntilRefreshed) {
  Fetch("config.json");
  head_ = kNextCommit;
  EXPECT_THAT(*Open().Fetch(kWeightsFile), HasSubstr(kCommit));
  EXPECT_THAT(TakeRanges(), SizeIs(1));

  settings_.refresh = true;
  EXPECT_THAT(*Open().Fetch(kWeightsFile), HasSubstr(kNextCommit));
  EXPECT_THAT(TakeRanges(), IsEmpty()) << "the two commits share the blob";
  settings_.refresh = false;
  EXPECT_EQ(Open().commit(), kNextCommit);
}

TEST_F(HubTest, ARefreshThatFailsLeavesTheOldCommitInUse) {
  Fetch(kWeightsFile);
  head_ = kNextCommit;
  hub_fault_ = [](const Request& request, Reply& reply) {
    if (request.path.ends_with(kWeightsFile)) reply = {503, {}, ""};
  };
  settings_.refresh = true;
  EXPECT_THAT(ErrorOfFetching(kWeightsFile), HasSubstr("503"));
  EXPECT_EQ(Contents(InCache("refs/main")), kCommit);
}

TEST_F(HubTest, ARevisionIsACommitOrANameWithSlashes) {
  EXPECT_THAT(*Open(std::string("@") + kNextCommit).Fetch("config.json"), HasSubstr(kNextCommit));
  EXPECT_THAT(ListCache("refs"), IsEmpty());
  EXPECT_EQ(Open("@refs/pr/1").commit(), kCommit);
  EXPECT_THAT(ListCache("refs"), ElementsAre("refs/pr/1"));
}

// Mirrors.

TEST_F(HubTest, AMirrorThatKnowsOnlyTheBranchServesUntilThatMoves) {
  hub_fault_ = [](const Request& request, Reply& reply) {
    if (request.path.find("/main/") == std::string::npos) reply = {404, {}, ""};
  };
  EXPECT_EQ(Fetch("config.json"), kConfig);
  head_ = kNextCommit;
  EXPECT_THAT(ErrorOfFetching(kWeightsFile), HasSubstr("OSSICLE_HUB_REFRESH=1"));
}

TEST_F(HubTest, AMirrorMayGiveNoCommit) {
  hub_fault_ = [](const Request&, Reply& reply) { reply.headers.erase("X-Repo-Commit"); };
  EXPECT_EQ(Fetch(kWeightsFile), weights_);
  const std::string first = Open().commit();
  EXPECT_THAT(ListCache("snapshots"), ElementsAre(first + "/model.safetensors"));
  settings_.refresh = true;
  EXPECT_NE(Open().commit(), first) << "or new weights would never be noticed";
}

TEST_F(HubTest, AMirrorMayGiveNoChecksum) {
  hub_fault_ = [](const Request&, Reply& reply) {
    reply.headers.erase("X-Linked-Etag");
    reply.headers.erase("X-Linked-Size");
  };
  storage_fault_ = [](const Request&, Reply& reply) {
    reply.headers["ETag"] = '"' + std::string(64, 'e') + '"';
    reply.sent = 5000;
  };
  EXPECT_THAT(LogOf([&] { EXPECT_EQ(Fetch(kWeightsFile), weights_); }), HasSubstr("no checksum"));
  EXPECT_THAT(ListCache("blobs"), ElementsAre(kWeightsSum));
  const Request last = storage_.TakeRequests().back();
  EXPECT_EQ(last.Header("range"), "bytes=5000-");
  EXPECT_EQ(last.Header("if-range"), '"' + std::string(64, 'e') + '"');
}

TEST_F(HubTest, APassing404DoesNotWithholdTheWeightsForGood) {
  Fetch("config.json");
  hub_fault_ = [](const Request&, Reply& reply) { reply = {404, {}, ""}; };
  EXPECT_EQ(Fetch(kWeightsFile), "(absent)");
  hub_fault_ = nullptr;
  EXPECT_EQ(Fetch(kWeightsFile), weights_);
  EXPECT_THAT(ListCache(".no_exist"), IsEmpty());
}

TEST_F(HubTest, ALoginPageIsNotTakenForAFile) {
  hub_fault_ = [](const Request&, Reply& reply) {
    reply = {200, {{"Content-Type", "text/html"}}, "<html>"};
  };
  EXPECT_THAT(ErrorOfFetching("config.json"), HasSubstr("web page"));
  EXPECT_THAT(ListCache(""), IsEmpty());
}

// Faults.

TEST_F(HubTest, ABrokenDownloadGoesOnAsOftenAsItAdvances) {
  storage_fault_ = [](const Request&, Reply& reply) { reply.sent = 1000; };
  EXPECT_EQ(Fetch(kWeightsFile), weights_);
  const std::vector<std::string> ranges = TakeRanges();
  ASSERT_THAT(ranges, SizeIs(9));
  EXPECT_EQ(ranges.back(), "bytes=8000-");
}

TEST_F(HubTest, TheNextRunResumesAndHalfAFileHasNoFinalName) {
  storage_fault_ = [](const Request& request, Reply& reply) {
    reply.sent = request.Header("range").empty() ? 3000 : 0;
  };
  EXPECT_THAT(ErrorOfFetching(kWeightsFile), AllOf(HasSubstr("network"), Not(HasSubstr("secret"))));
  EXPECT_THAT(ListCache("blobs"), ElementsAre(std::string(kWeightsSum) + ".incomplete"));
  EXPECT_THAT(ListCache("snapshots"), IsEmpty());
  TakeRanges();
  storage_fault_ = nullptr;
  EXPECT_EQ(Fetch(kWeightsFile), weights_);
  EXPECT_THAT(TakeRanges(), ElementsAre("bytes=3000-"));
}

TEST_F(HubTest, AServerMayIgnoreTheRange) {
  storage_fault_ = [&](const Request& request, Reply& reply) {
    reply = {200, {}, weights_};
    if (request.Header("range").empty()) reply.sent = 3000;
  };
  EXPECT_EQ(Fetch(kWeightsFile), weights_);
  EXPECT_THAT(TakeRanges(), ElementsAre("", "bytes=3000-"));
}

TEST_F(HubTest, AServerThatIgnoresTheRangeAndAlwaysBreaksIsGivenUp) {
  storage_fault_ = [&](const Request&, Reply& reply) { reply = {200, {}, weights_, 3000}; };
  EXPECT_THAT(ErrorOfFetching(kWeightsFile), HasSubstr("network"));
  EXPECT_THAT(TakeRanges(), SizeIs(6));
}

TEST_F(HubTest, AWrongPartOrARefusedRangeStartsAgain) {
  for (const Reply& wrong :
       {Reply{206, {{"Content-Range", "bytes 7-8/8893"}}, "xx"}, Reply{416, {}, ""}}) {
    fs::remove_all(settings_.cache);
    fs::create_directories(InCache("blobs"));
    std::ofstream(InCache("blobs/") + kWeightsSum + ".incomplete") << "1\n";
    storage_fault_ = [&](const Request& request, Reply& reply) {
      if (!request.Header("range").empty()) reply = wrong;
    };
    EXPECT_EQ(Fetch(kWeightsFile), weights_);
    EXPECT_THAT(TakeRanges(), ElementsAre("bytes=2-", ""));
  }
}

TEST_F(HubTest, ADamagedStartFromAnEarlierRunIsReplaced) {
  fs::create_directories(InCache("blobs"));
  std::ofstream(InCache("blobs/") + kWeightsSum + ".incomplete") << "junk";
  EXPECT_EQ(Fetch(kWeightsFile), weights_);
  EXPECT_THAT(TakeRanges(), ElementsAre("bytes=4-", ""));
}

TEST_F(HubTest, AFileThatFailsEitherChecksumIsNotKept) {
  hub_fault_ = storage_fault_ = [](const Request&, Reply& reply) {
    if (!reply.body.empty()) reply.body[1] = '!';
  };
  EXPECT_THAT(ErrorOfFetching("config.json"), HasSubstr("does not match its checksum"));
  EXPECT_THAT(ErrorOfFetching(kWeightsFile), HasSubstr("does not match its checksum"));
  EXPECT_THAT(ListCache(""), ElementsAre("refs/main"));
}

TEST_F(HubTest, MoreThanTheAnnouncedSizeIsNotStored) {
  storage_fault_ = [](const Request&, Reply& reply) { reply.body += "more"; };
  EXPECT_THAT(ErrorOfFetching(kWeightsFile), HasSubstr("more than the size"));
  EXPECT_THAT(ListCache("blobs"), IsEmpty());
}

TEST_F(HubTest, BusyServersAreAskedAgain) {
  int count = 0;
  hub_fault_ = [&](const Request&, Reply& reply) {
    if (++count % 3 != 0) reply = {count % 3 == 1 ? 429 : 503, {}, "busy"};
  };
  EXPECT_EQ(Fetch(kWeightsFile), weights_);
}

TEST_F(HubTest, ASilentServerIsLeftAfterTheTimeouts) {
  Open().commit();
  settings_.lookup_seconds = 0.5;
  settings_.stall_seconds = 1;
  bool first_lookup = true;
  bool first_download = true;
  hub_fault_ = [&](const Request&, Reply& reply) {
    reply.mute = reply.stalls = std::exchange(first_lookup, false);
  };
  storage_fault_ = [&](const Request&, Reply& reply) {
    reply.stalls = std::exchange(first_download, false);
    if (reply.stalls) reply.sent = 0;
  };
  EXPECT_THAT(LogOf([&] { EXPECT_EQ(Fetch(kWeightsFile), weights_); }),
              AllOf(HasSubstr(hub_.url() + ": Timeout"), HasSubstr(storage_.url() + ": Timeout")));
}

TEST_F(HubTest, WithNoNetworkItFailsAtOnce) {
  hub_.Stop();
  EXPECT_THAT(LogOf([&] { EXPECT_THAT(ErrorOfFetching("config.json"), HasSubstr("https_proxy")); }),
              Not(HasSubstr("Trying again")));
}

TEST_F(HubTest, ADiskWithoutRoomIsNamedBeforeTheDownload) {
  hub_fault_ = [](const Request&, Reply& reply) {
    reply.headers["X-Linked-Size"] = "2000000000000000000";
  };
  EXPECT_THAT(ErrorOfFetching(kWeightsFile), AllOf(HasSubstr("2.0 EB"), HasSubstr("HF_HUB_CACHE")));
  EXPECT_THAT(TakeRanges(), IsEmpty());
}

TEST_F(HubTest, ADiskThatFillsUpKeepsWhatItTook) {
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{.rlim_cur = 4096, .rlim_max = usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const std::string error = ErrorOfFetching(kWeightsFile);
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_THAT(error, HasSubstr("Make room"));
  EXPECT_EQ(Fetch(kWeightsFile), weights_);
  EXPECT_THAT(TakeRanges(), ElementsAre("", "bytes=4096-"));
}

// Refusals.

TEST_F(HubTest, EachRefusalNamesItsCureAndLeavesNothing) {
  EXPECT_THAT(ErrorOf([&] { HubRepository("hf:owner/other", settings_).commit(); }),
              AllOf(HasSubstr("spelling"), HasSubstr("HF_TOKEN")));
  EXPECT_THAT(ErrorOf([&] { Open("@v9").commit(); }), HasSubstr("no branch, tag or commit \"v9\""));
  EXPECT_THAT(ErrorOf([&] { Open("@" + std::string(40, '9')).Fetch("config.json"); }),
              HasSubstr("does not have commit 9999"));
  hub_fault_ = [](const Request&, Reply& reply) { reply = {404, {}, ""}; };
  EXPECT_THAT(ErrorOfFetching("config.json"), HasSubstr("spelling"));
  hub_fault_ = [](const Request&, Reply& reply) {
    reply = {403, {{"X-Error-Code", "GatedRepo"}}, ""};
  };
  EXPECT_THAT(ErrorOfFetching("config.json"),
              HasSubstr("Accept its terms at " + hub_.url() + "/owner/name"));
  EXPECT_THAT(folder_.List(), IsEmpty());
}

TEST_F(HubTest, OnlyTheHubSeesTheToken) {
  settings_.token_file = folder_.Write("token", "\xEF\xBB\xBFhf_secret\r\n");
  storage_fault_ = [](const Request&, Reply& reply) { reply.sent = 5000; };
  EXPECT_THAT(LogOf([&] { EXPECT_EQ(Fetch(kWeightsFile), weights_); }),
              AllOf(HasSubstr("Trying again"), Not(HasSubstr("secret"))));
  const auto authorizations = [](TestServer& server) {
    std::vector<std::string> values;
    for (const Request& request : server.TakeRequests())
      values.push_back(request.Header("authorization"));
    return values;
  };
  EXPECT_THAT(authorizations(hub_), AllOf(Not(IsEmpty()), Each("Bearer hf_secret")));
  EXPECT_THAT(authorizations(storage_), ElementsAre("", ""));
}

TEST_F(HubTest, TheTokenFollowsARedirectWithinTheHub) {
  settings_.token = "hf_secret";
  hub_fault_ = [](const Request& request, Reply& reply) {
    if (request.path.starts_with("/owner/old/")) {
      reply = {307, {{"Location", "/owner/name/" + request.path.substr(11)}}, ""};
    }
  };
  EXPECT_EQ(Contents(HubRepository("hf:owner/old", settings_).Fetch("config.json")), kConfig);
  EXPECT_EQ(hub_.TakeRequests().back().Header("authorization"), "Bearer hf_secret");
}

TEST_F(HubTest, NoErrorShowsTheToken) {
  settings_.token = "hf_secret";
  hub_fault_ = [](const Request&, Reply& reply) { reply = {401, {}, ""}; };
  EXPECT_THAT(ErrorOfFetching("config.json"),
              AllOf(HasSubstr("HF_TOKEN"), Not(HasSubstr("secret"))));
  settings_.token = "hf_secret\r\nHost: other";
  EXPECT_THAT(ErrorOfFetching("config.json"),
              AllOf(HasSubstr("one line"), Not(HasSubstr("secret"))));
}

TEST_F(HubTest, ARedirectToAFileOrWithoutEndIsRefused) {
  std::string location = "file://" + folder_.Write("private", kConfig);
  hub_fault_ = [&](const Request&, Reply& reply) { reply = {302, {{"Location", location}}, ""}; };
  EXPECT_THAT(ErrorOfFetching("config.json"), HasSubstr("not HTTPS"));
  location = "/again";
  EXPECT_THAT(ErrorOfFetching("config.json"), HasSubstr("without end"));
}

TEST_F(HubTest, NoNameFromTheUserLeavesTheCache) {
  for (const char* name : {"hf:", "hf:name", "hf:../name", "hf:a/..", "hf:a/b/c", "hf:/a",
                           "hf:a--b/c", "hf:a/b?c", "hf:a/b c", "a/b"}) {
    EXPECT_THAT(ErrorOf([&] { HubRepository(name, settings_); }), HasSubstr("hf:OWNER/NAME"))
        << name;
  }
  for (const char* path :
       {"", "..", "../x", "a/../../x", "/x", "a//b", "a/", ".", "a\\b", "a\nb"}) {
    EXPECT_THAT(ErrorOf([&] { Open(std::string("@") + path); }), HasSubstr("not a revision"))
        << path;
    EXPECT_THAT(ErrorOfFetching(path), HasSubstr("within the model's folder")) << path;
  }
  EXPECT_THAT(hub_.TakeRequests(), IsEmpty());
}

TEST_F(HubTest, NoNameFromTheServerOrInARefLeavesTheCache) {
  std::string header = "X-Repo-Commit";
  hub_fault_ = [&](const Request&, Reply& reply) { reply.headers[header] = "../../../escaped"; };
  EXPECT_THAT(ErrorOfFetching("config.json"), HasSubstr("as the commit"));
  header = "X-Linked-Etag";
  EXPECT_THAT(ErrorOfFetching("config.json"), HasSubstr("as the checksum"));
  header = "ETag";
  EXPECT_EQ(Fetch("config.json"), kConfig);
  std::ofstream(InCache("refs/main")) << "../../..";
  EXPECT_EQ(Open().commit(), kCommit);
  EXPECT_THAT(folder_.List(), ElementsAre("cache"));
}

TEST_F(HubTest, AProxyIsTakenFromTheEnvironment) {
  TestServer proxy([&](Request request) {
    request.path.erase(0, hub_.url().size());
    return AnswerAsHub(request);
  });
  unsetenv("NO_PROXY");
  unsetenv("no_proxy");
  setenv("http_proxy", proxy.url().c_str(), 1);
  EXPECT_EQ(Fetch("config.json"), kConfig);
  unsetenv("http_proxy");
  EXPECT_THAT(hub_.TakeRequests(), IsEmpty());
}

}  // namespace
}  // namespace ossicle
