// A GPU stays taken until its process ends, so these tests take theirs in child processes.

#include <dlfcn.h>
#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <utility>

#include "gpu/gpu-chooser.h"
#include "gpu/gpu-lock.h"
#include "gpu/plugin-loader.h"
#include "gpu/select-gpu.h"

#ifdef OSSICLE_SIMULATED_PLUGIN
#include "cudasim/control.h"
#endif

namespace ossicle {
namespace {

using testing::HasSubstr;

struct Pipe {
  Pipe() { EXPECT_EQ(pipe2(ends, O_CLOEXEC), 0); }
  ~Pipe() {
    close(ends[0]);
    close(ends[1]);
  }

  void Write(const std::string& text) const {
    EXPECT_EQ(write(ends[1], text.data(), text.size()), std::ssize(text));
  }

  std::string Read(size_t most) const {
    std::string text(most, '\0');
    text.resize(std::max<ssize_t>(read(ends[0], text.data(), most), 0));
    return text;
  }

  int ends[2];
};

/// Runs `action`, reports what it returned or threw, and then lives until it is killed.
class Child {
 public:
  explicit Child(const std::function<std::string()>& action) : id_(fork()) {
    if (id_ != 0) {
      close(std::exchange(answers_.ends[1], -1));
      return;
    }
    alarm(60);
    try {
      answers_.Write(action());
    } catch (const Error& error) {
      answers_.Write(error.what());
    }
    while (true) pause();
  }

  ~Child() {
    if (id_ < 0) return;
    kill(id_, SIGKILL);
    waitpid(id_, nullptr, 0);
  }

  std::string Answer() const { return answers_.Read(4096); }
  pid_t id() const { return id_; }

 private:
  Pipe answers_;
  pid_t id_;
};

class GpuLockTest : public testing::Test {
 protected:
  void SetUp() override { setenv("OSSICLE_GPU_LOCKS", std::to_string(getpid()).c_str(), 1); }

  static std::string Keep() {
    std::optional<GpuLock> lock = GpuLock::TryTake("GPU-a", 0);
    if (!lock) return "refused";
    std::move(*lock).Keep();
    return "taken";
  }
};

TEST_F(GpuLockTest, NamesItsHolderAndDiesWithIt) {
  {
    const Child child(Keep);
    ASSERT_EQ(child.Answer(), "taken");
    EXPECT_FALSE(GpuLock::TryTake("GPU-a", 0));
    EXPECT_TRUE(GpuLock::TryTake("GPU-b", 0));
    EXPECT_THAT(GpuLock::Holder("GPU-a", 0).value_or(""),
                HasSubstr(fmt::format("process {} of ", child.id())));
  }
  EXPECT_EQ(GpuLock::Holder("GPU-a", 0), std::nullopt);
  EXPECT_TRUE(GpuLock::TryTake("GPU-a", 0));
}

TEST_F(GpuLockTest, HoldsHoweverOftenItIsAskedAbout) {
  const auto lock = GpuLock::TryTake("GPU-a", 0);
  for (int i = 0; i < 1100; ++i) ASSERT_TRUE(GpuLock::Holder("GPU-a", 0));
}

TEST_F(GpuLockTest, HoldsAcrossUsers) {
  if (getuid() != 0) GTEST_SKIP() << "only root can become other users";
  const auto as_user = [](uid_t user) {
    return [user] { return setuid(user) == 0 ? Keep() : "no such right"; };
  };
  {
    const Child first(as_user(60001));
    ASSERT_EQ(first.Answer(), "taken");
    EXPECT_EQ(Child(as_user(60002)).Answer(), "refused");
  }
  EXPECT_EQ(Child(as_user(60002)).Answer(), "taken");
}

TEST_F(GpuLockTest, IsNotInheritedByAPipesCommand) {
  pid_t command = 0;
  {
    const auto lock = GpuLock::TryTake("GPU-a", 0);
    std::string words[] = {"sleep", "60"};
    char* arguments[] = {words[0].data(), words[1].data(), nullptr};
    ASSERT_EQ(posix_spawnp(&command, "sleep", nullptr, nullptr, arguments, environ), 0);
  }
  // posix_spawn can return a moment before the child's descriptors close.
  for (int i = 0; i < 2000 && GpuLock::Holder("GPU-a", 0); ++i) usleep(10'000);
  EXPECT_TRUE(GpuLock::TryTake("GPU-a", 0));
  kill(command, SIGKILL);
  waitpid(command, nullptr, 0);
}

#ifdef OSSICLE_SIMULATED_PLUGIN

class GpuRaceTest : public GpuLockTest {
 protected:
  /// Lets `count` processes go in the same instant. Returns how many gave each answer, which is the
  /// GPU that it took and the contexts that it opened.
  static std::map<std::string, int> Race(int count, const char* num_gpus, bool share) {
    const std::string path = OSSICLE_SIMULATED_PLUGIN;
    const GpuPlugin& plugin = LoadGpuPlugin(path);
    const Pipe ready;
    const Pipe gate;
    const auto take = [&] {
      unsetenv("CUDA_VISIBLE_DEVICES");
      unsetenv("SGE_HGR_gpu");
      setenv("CUDASIM_GPUS", num_gpus, 1);
      const GpuChooser chooser(plugin, share, /*local_rank=*/0);
      ready.Write(".");
      gate.Read(1);
      TakenGpu taken = chooser.Take();
      std::move(taken.lock).Keep();
      std::string answer = fmt::format("GPU {}, contexts", taken.gpu.info.index);
      for (const int gpu : cudasim::OpenedContexts()) answer += fmt::format(" {}", gpu);
      return answer;
    };
    std::deque<Child> children;
    for (int i = 0; i < count; ++i) children.emplace_back(take);
    for (int i = 0; i < count; ++i) ready.Read(1);
    gate.Write(std::string(count, '.'));
    std::map<std::string, int> answers;
    for (const Child& child : children) {
      const std::string answer = child.Answer();
      ++answers[answer.substr(0, answer.find('.'))];
    }
    return answers;
  }

  static std::map<std::string, int> Evenly(int num_gpus, int each) {
    std::map<std::string, int> answers;
    for (int i = 0; i < num_gpus; ++i) answers[fmt::format("GPU {0}, contexts {0}", i)] = each;
    return answers;
  }
};

TEST_F(GpuRaceTest, EightProcessesTakeEightGpusAHundredTimesOver) {
  for (int round = 0; round < 100; ++round) {
    ASSERT_EQ(Race(8, "8", /*share=*/false), Evenly(8, 1)) << "in round " << round;
  }
}

TEST_F(GpuRaceTest, OneTooManyIsRefused) {
  std::map<std::string, int> expected = Evenly(3, 1);
  expected["no GPU is free"] = 1;
  EXPECT_EQ(Race(4, "3", /*share=*/false), expected);
}

TEST_F(GpuRaceTest, ProcessesThatShareSpreadEvenly) {
  for (int round = 0; round < 20; ++round) ASSERT_EQ(Race(9, "3", /*share=*/true), Evenly(3, 3));
}

class OneGpuTest : public GpuLockTest {
 protected:
  static std::string Answer(const std::function<std::string()>& action) {
    return Child([&] {
             unsetenv("CUDA_VISIBLE_DEVICES");
             unsetenv("SGE_HGR_gpu");
             setenv("OSSICLE_CUDA_PLUGIN", OSSICLE_SIMULATED_PLUGIN, 1);
             return action();
           })
        .Answer();
  }
};

TEST_F(OneGpuTest, AFailedUseLetsGoOfItUnlessAnEarlierOneWentWell) {
  const auto try_in_turn = [] {
    std::string story;
    for (const bool fails : {true, false, true}) {
      std::string uuid;
      const bool used = TryGpu({UseGpu::kOptional}, [&](const ChosenGpu& gpu) {
        uuid = gpu.info.uuid;
        const auto device = gpu.plugin->NewDevice(gpu.info.index, Precision::kFp32);
        if (fails) throw Error("the test says so.");
      });
      story +=
          fmt::format("{}{}{}; ", used ? "used" : "failed", GpuLock::Holder(uuid, 0) ? " lock" : "",
                      cudasim::HasContext(0) ? " context" : "");
    }
    return story;
  };
  EXPECT_EQ(Answer(try_in_turn), "failed; used lock context; failed lock context; ");
}

TEST_F(OneGpuTest, InExclusiveModeItIsSharedOnlyUnderMps) {
  const auto take = [](bool share, bool under_mps) {
    return Answer([&] {
      setenv("CUDASIM_EXCLUSIVE", "0", 1);
      setenv("CUDASIM_OCCUPIED", "0", 1);
      if (under_mps) setenv("CUDASIM_MPS", "0", 1);
      std::filesystem::path nvml = OSSICLE_SIMULATED_PLUGIN;
      dlopen(nvml.replace_filename("driver/libnvidia-ml.so.1").c_str(), RTLD_NOW);
      return GpuChooser(LoadGpuPlugin(), share, /*local_rank=*/0).Take().gpu.reason;
    });
  };
  EXPECT_THAT(take(/*share=*/true, /*under_mps=*/true), HasSubstr("--share-gpu allows"));
  EXPECT_THAT(take(/*share=*/true, /*under_mps=*/false), HasSubstr("busy in exclusive mode"));
  EXPECT_THAT(take(/*share=*/false, /*under_mps=*/true), HasSubstr("busy in exclusive mode"));
}

#else

TEST(GpuRaceTest, NeedsTheSimulator) { GTEST_SKIP() << "the simulator was not built"; }

#endif

}  // namespace
}  // namespace ossicle
