// What the server makes of a request before any audio is recognised.

#include <gmock/gmock.h>

#include <cstdlib>
#include <thread>

#include "server/access.h"
#include "server/engine-pool.h"
#include "server/openai-request.h"
#include "server/upload-memory.h"
#include "support/files.h"

namespace ossicle {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::Not;
using Fields = std::vector<std::pair<std::string, std::string>>;

/// The status of the Refusal that `action` throws, or 200.
int StatusOf(const std::function<void()>& action) {
  try {
    action();
    return 200;
  } catch (const Refusal& refusal) {
    return refusal.cause().status;
  }
}

Request Get(const Fields& headers, std::string target = "/v1/models") {
  return {"GET", std::move(target), {headers.begin(), headers.end()}};
}

int OriginStatus(const Fields& headers, const std::string& key = "") {
  return StatusOf([&] { Access(key).CheckOrigin(Get(headers)); });
}

TEST(AccessTest, WithoutAKeyOnlyLoopbackNamesAreAnswered) {
  for (const char* host :
       {"localhost", "LocalHost:2700", "127.0.0.1:80", "127.8.9.1", "[::1]:2700", "[::1]"}) {
    EXPECT_EQ(OriginStatus({{"host", host}}), 200) << host;
  }
  for (const char* host :
       {"rebound.test:2700", "127.0.0.1.rebound.test", "localhost.rebound.test", "0.0.0.0:2700",
        "[::2]", "localhost:80@rebound.test", "localhost, rebound.test", ""}) {
    EXPECT_EQ(OriginStatus({{"host", host}}), 403) << host;
    EXPECT_EQ(OriginStatus({{"host", host}}, "key"), 200) << host;
  }
}

TEST(AccessTest, PagesOfOtherOriginsAreRefusedWithOrWithoutAKey) {
  for (const char* key : {"", "key"}) {
    const auto status = [&](const char* name, const char* value) {
      return OriginStatus({{"host", "localhost:2700"}, {name, value}}, key);
    };
    EXPECT_EQ(status("origin", "http://localhost:2700"), 200);
    EXPECT_EQ(status("origin", "https://localhost:2700"), 200);
    EXPECT_EQ(status("sec-fetch-site", "same-origin"), 200);
    for (const char* origin : {"http://localhost:8000", "http://localhost",
                               "http://localhost:27000", "http://other.test", "null", ""}) {
      EXPECT_EQ(status("origin", origin), 403) << origin;
    }
    EXPECT_EQ(status("sec-fetch-site", "same-site"), 403);
    EXPECT_EQ(status("sec-fetch-site", "cross-site"), 403);
  }
}

TEST(AccessTest, ALinkFromAnotherSiteOpensOnlyThePage) {
  const Fields link = {{"sec-fetch-site", "cross-site"}, {"sec-fetch-mode", "navigate"}};
  EXPECT_EQ(StatusOf([&] { Access("").CheckOrigin(Get(link, "/")); }), 200);
  EXPECT_EQ(StatusOf([&] { Access("").CheckOrigin(Get(link, "/metrics")); }), 403);
}

TEST(AccessTest, TheKeyMustBeWholeAndIsInTheQueryOnlyForAWebSocket) {
  const Access access("ab+/");
  const auto status = [&](const Request& request) {
    return StatusOf([&] { access.CheckKey(request); });
  };
  EXPECT_EQ(status(Get({{"authorization", "bearer  ab+/"}})), 200);
  for (const char* given :
       {"", "Bearer", "Bearer ab+", "Bearer ab+/ab+/", "Bearer AB+/", "Basic ab+/"}) {
    EXPECT_EQ(status(Get({{"authorization", given}})), 401) << given;
  }
  Request request = Get({}, "/?x=%&key=ab+%2f");
  EXPECT_EQ(status(request), 401);
  request.wants_websocket = true;
  EXPECT_EQ(status(request), 200);
  request.target = "/?key=";
  EXPECT_EQ(status(request), 401);
}

TEST(AccessTest, TheKeyComesFromAFileOrLeavesTheEnvironment) {
  const TemporaryFolder folder;
  setenv("OSSICLE_API_KEY", "inherited", 1);
  EXPECT_EQ(TakeKey(""), "inherited");
  EXPECT_EQ(TakeKey(""), "");
  EXPECT_EQ(TakeKey(folder.Write("saved", "\xEF\xBB\xBFsesame\r\n")), "sesame");
  EXPECT_THAT(ErrorOf([&] { TakeKey(folder.Write("empty", "\n")); }), HasSubstr("must hold a key"));
  EXPECT_THAT(ErrorOf([&] { TakeKey(folder.Write("two", "open sesame")); }),
              Not(HasSubstr("sesame")));
}

constexpr const char* kFormType = "multipart/form-data; boundary=xyz";

std::string Form(const Fields& fields) {
  std::string body;
  for (const auto& [name, value] : fields) {
    body += fmt::format("--xyz\r\nContent-Disposition: form-data; name=\"{}\"\r\n\r\n{}\r\n", name,
                        value);
  }
  return body + "--xyz--\r\n";
}

Fields Parts(std::string_view type, std::string_view body, size_t piece_size) {
  Fields parts;
  MultipartParser parser(type, [&](const std::string& name) {
    parts.emplace_back(name, "");
    return [&](std::string_view bytes) { parts.back().second += bytes; };
  });
  for (size_t i = 0; i < body.size(); i += piece_size) parser.Accept(body.substr(i, piece_size));
  parser.Finish();
  return parts;
}

TEST(MultipartTest, PartsAreTheSameHoweverTheBytesAreCut) {
  const std::string body =
      "preamble\r\n--a;b \t\r\ncontent-type: audio/wav\r\n"
      "CONTENT-DISPOSITION: form-data; filename=\"x; name=y.wav\"; Name=file\r\n\r\n"
      "\r\n--a;\r\n\r\n-a;b--\r\r\n--a;b\r\nContent-Disposition: form-data; name=\"empty\"\r\n\r\n"
      "\r\n--a;b--epilogue";
  for (size_t size = 1; size <= body.size(); ++size) {
    EXPECT_EQ(Parts("Multipart/Form-Data; charset=utf-8; boundary=\"a;b\"", body, size),
              (Fields{{"file", "\r\n--a;\r\n\r\n-a;b--\r"}, {"empty", ""}}));
  }
}

TEST(MultipartTest, AFormThatIsCutShortOrMalformedIsRefused) {
  const auto status = [](std::string_view type, std::string_view body) {
    return StatusOf([&] { Parts(type, body, 7); });
  };
  const std::string whole = Form({{"file", "audio"}});
  for (size_t size = 0; size < whole.size() - 2; ++size) {
    EXPECT_EQ(status(kFormType, whole.substr(0, size)), 400) << size;
  }
  EXPECT_EQ(status("application/json", whole), 400);
  EXPECT_EQ(status("multipart/form-data", whole), 400);
  EXPECT_EQ(status(kFormType, Form({{"", "nameless"}})), 400);
  EXPECT_EQ(status(kFormType, Form({{std::string(5000, 'n'), ""}})), 400);
  EXPECT_EQ(status(kFormType, Form({{"file", "\r\n--xyzzy\r\n\r\n"}})), 400);
}

TranscriptionRequest ReadForm(Fields fields) {
  fields.emplace_back("file", "audio");
  TranscriptionForm form(kFormType, nullptr);
  form.Accept(Form(fields));
  return form.Finish();
}

TEST(TranscriptionFormTest, ListsMayBeSpelledInEachClientsWay) {
  const TranscriptionRequest request = ReadForm({{"keywords[]", "New York:2"},
                                                 {"keywords[1]", "Kaldi"},
                                                 {"keywords", "EESEN"},
                                                 {"keywords[]", " "},
                                                 {"timestamp_granularities[]", "word"},
                                                 {"temperature", "0.2"}});
  ASSERT_THAT(request.keywords,
              ElementsAre(Field(&Phrase::text, "New York"), Field(&Phrase::text, "Kaldi"),
                          Field(&Phrase::text, "EESEN")));
  EXPECT_EQ(request.keywords[0].weight, 2);
  EXPECT_TRUE(request.lists_words);
  EXPECT_FALSE(request.lists_segments);
  EXPECT_EQ(ByteView(request.file).ReadString(0, 9), "audio");
}

TEST(TranscriptionFormTest, APromptsTermsAreHintsAndItsProseIsNot) {
  const char* prompt = "This talk is about the following: Kaldi, Node.js; New York City，北京.";
  EXPECT_THAT(ReadForm({{"prompt", prompt}}).hints,
              ElementsAre(Field(&Phrase::text, "Kaldi"), Field(&Phrase::text, "Node.js"),
                          Field(&Phrase::text, "New York City"), Field(&Phrase::text, "北京")));
}

TEST(TranscriptionFormTest, WhatCannotBeHonouredIsRefused) {
  const std::vector<Fields> bad = {{{"response_format", "diarized_json"}},
                                   {{"stream", "maybe"}},
                                   {{"stream", "True"}, {"response_format", "srt"}},
                                   {{"timestamp_granularities[]", "phone"}},
                                   {{"keywords[]", "caf\xE9"}},
                                   {{"file", "a second"}},
                                   Fields(10'001, {"keywords[]", "a"})};
  for (const Fields& fields : bad)
    EXPECT_EQ(StatusOf([&] { ReadForm(fields); }), 400) << fields[0].first;
  EXPECT_EQ(StatusOf([] { ReadForm({{"audio", std::string(500'001, 'a')}}); }), 413);
}

TEST(UploadMemoryTest, ALargeUploadLeavesRoomForSmallOnesAndGivesAllBack) {
  Quota quota(6400);
  const auto status = [](const UploadMemory& upload, int64_t bytes) {
    return StatusOf([&] { upload.confinement()->reserve(bytes); });
  };
  const UploadMemory second(quota, 1);
  {
    const UploadMemory first(quota, 1);
    EXPECT_EQ(status(first, 4800), 200);
    EXPECT_EQ(status(first, 1), 413);
    EXPECT_EQ(status(second, 100), 200);
    EXPECT_EQ(status(second, 1), 503);
    EXPECT_EQ(status(first, 0), 200);
  }
  EXPECT_EQ(quota.used(), 100);
  EXPECT_EQ(status(second, 1), 200);
}

TEST(EnginePoolTest, TheNextTurnGoesToWhoeverIsDueFirst) {
  EnginePool pool(std::vector<Batcher::Engine>(1));
  std::vector<int> order;  // The one engine guards it.
  {
    std::vector<std::jthread> threads;
    const EnginePool::Turn first(pool, {});
    for (const int due : {60, 5, 30}) {
      threads.emplace_back([&, due] {
        const EnginePool::Turn turn(pool, EnginePool::Due(std::chrono::seconds(due)));
        order.push_back(due);
      });
      while (pool.num_waiting() < std::ssize(threads)) std::this_thread::yield();
    }
  }
  EXPECT_THAT(order, ElementsAre(5, 30, 60));
}

}  // namespace
}  // namespace ossicle
