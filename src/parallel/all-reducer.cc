#include "parallel/all-reducer.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <future>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/timer.h"
#include "parallel/watchdog.h"

namespace ossicle {
namespace {

constexpr std::string_view kConnecting = "to connect with NCCL";

/// The message of the Error that `action` throws, or nothing.
std::string FailureOf(const std::function<void()>& action) try {
  action();
  return "";
} catch (const Error& error) {
  return error.what();
}

/// The first of the ranks' failures, or nothing, alike on all.
std::string FirstFailure(Synchronizer& ranks, const std::string& mine) {
  const std::vector<std::string> all = ranks.AllGather(mine, kConnecting);
  const auto first = std::ranges::find_if_not(all, &std::string::empty);
  return first == all.end() ? "" : fmt::format("on rank {}, {}", first - all.begin(), *first);
}

/// The same, when the others may be waiting inside NCCL for a rank that has failed. Nothing can
/// call them back, so that rank soon ends the job, with the cause and not with a time-out.
std::string FirstFailureInsideNccl(Synchronizer& ranks, const std::string& mine) {
  constexpr double kPatienceSeconds = 20;
  if (mine.empty()) return FirstFailure(ranks, mine);
  Watchdog watchdog([](double /*seconds*/, const std::string& failure) {
    WriteMessage("ERROR", failure);
    _exit(1);
  });
  const Watchdog::Deadline deadline(watchdog, kPatienceSeconds, mine);
  return FirstFailure(ranks, mine);
}

/// Each is by rank.
std::string FindMismatch(const std::vector<std::string>& libraries,
                         const std::vector<std::string>& gpus) {
  for (int rank = 0; rank < std::ssize(gpus); ++rank) {
    if (libraries[rank] != libraries[0]) {
      return fmt::format("rank 0 has {}, and rank {} has {}.", libraries[0], rank, libraries[rank]);
    }
    const auto first_user = std::ranges::find(gpus, gpus[rank]) - gpus.begin();
    if (first_user != rank) return fmt::format("ranks {} and {} share a GPU.", first_user, rank);
  }
  return "";
}

/// Links that do not work may show only in a sum, and small and large sums take different ones.
void ConnectAndSum(Communicator& communicator, const std::string& id, Synchronizer& ranks,
                   Tensor trial) {
  std::future<void> connecting = std::async(std::launch::async, [&] {
    communicator.Connect(id, ranks.rank(), ranks.size());
    communicator.StartSum(trial.Part(0, 1, 1));
    communicator.StartSum(trial);
    communicator.FinishSums();
    communicator.Wait([] {});
  });
  while (connecting.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready) {
    ranks.MakeProgress();
  }
  connecting.get();
}

void Disconnect(std::unique_ptr<Communicator>& communicator, Synchronizer& ranks) {
  if (!communicator) return;
  ranks.StartDeadline("to disconnect from NCCL");
  communicator.reset();
  ranks.EndDeadline();
}

}  // namespace

AllReducer::AllReducer(Device& device, Synchronizer& ranks, UseNccl use_nccl)
    : device_(device), ranks_(ranks) {
  if (ranks.size() == 1 || use_nccl == UseNccl::kNo) return;
  if (use_nccl == UseNccl::kOptional && device.UsesHostMemory()) return;
  const std::string reason = TryToConnect();
  if (reason.empty()) {
    description_ = "with " + communicator_->Description();
  } else if (use_nccl == UseNccl::kOptional) {
    description_ = fmt::format("with MPI, through the host. NCCL is not used: {}",
                               reason.substr(0, reason.find_last_not_of('.') + 1));
  } else {
    throw Error("NCCL cannot be used: {} Leave out --use-nccl=yes to sum with MPI.", reason);
  }
}

AllReducer::~AllReducer() { Disconnect(communicator_, ranks_); }

std::string AllReducer::TryToConnect() {
  Buffer trial(device_);  // It outlives the communicator, or freeing it could wait for ever.
  std::unique_ptr<Communicator> communicator;
  const auto load = [&] {
    communicator = device_.NewCommunicator();
    if (!communicator) throw Error("the device is not a GPU.");
  };
  std::string reason = FirstFailure(ranks_, FailureOf(load));
  if (!reason.empty()) return reason;

  const std::vector<std::string> libraries =
      ranks_.AllGather(communicator->Description(), kConnecting);
  reason = FindMismatch(libraries, ranks_.AllGather(device_.Uuid(), kConnecting));
  if (!reason.empty()) return reason;

  std::string id;
  const auto make_id = [&] { id = communicator->NewId(); };
  reason = FirstFailure(ranks_, ranks_.is_root() ? FailureOf(make_id) : "");
  if (!reason.empty()) return reason;
  id = ranks_.Broadcast(id, kConnecting);

  device_.Zero(trial.Resize(1, 1 << 18));
  ranks_.StartDeadline(kConnecting);
  reason = FailureOf([&] { ConnectAndSum(*communicator, id, ranks_, trial.tensor()); });
  if (!reason.empty()) communicator.reset();  // The others may hear of that, and come out.
  ranks_.EndDeadline();
  reason = FirstFailureInsideNccl(ranks_, reason);
  if (reason.empty()) {
    communicator_ = std::move(communicator);
  } else {
    Disconnect(communicator, ranks_);
  }
  return reason;
}

void AllReducer::Sum(Tensor values, std::string_view purpose) {
  if (!communicator_) return SumOnHost(values, purpose);
  Start(values, purpose);
  Finish();
}

void AllReducer::Start(Tensor values, std::string_view purpose) {
  if (communicator_) {
    ranks_.StartDeadline(purpose);
    communicator_->StartSum(values);
  } else if (ranks_.size() > 1) {
    device_.Synchronize();
    const Timer timer;
    ranks_.Barrier(purpose);  // Unlike the sum, it can name a rank that is missing.
    host_seconds_ += timer.Seconds();
    SumOnHost(values, purpose);
  }
}

void AllReducer::Finish() {
  if (communicator_) communicator_->FinishSums();
}

double AllReducer::Wait() {
  if (!communicator_) return std::exchange(host_seconds_, 0);
  const double seconds = communicator_->Wait([this] { ranks_.MakeProgress(); });
  ranks_.EndDeadline();
  return seconds;
}

void AllReducer::SumOnHost(Tensor values, std::string_view purpose) {
  constexpr size_t kChunk = 1 << 22;
  if (ranks_.size() == 1) return;
  device_.Synchronize();  // Otherwise the work so far would be timed as part of the sum.
  const Timer timer;
  for (size_t offset = 0; offset < values.size(); offset += kChunk) {
    const Tensor chunk =
        values.Part(offset, 1, static_cast<int>(std::min(kChunk, values.size() - offset)));
    if (device_.UsesHostMemory()) {
      ranks_.AllReduce({chunk.data, chunk.size()}, purpose);
    } else {
      staging_.resize(chunk.size());
      device_.Download(chunk, staging_);
      ranks_.AllReduce(staging_, purpose);
      device_.Upload(staging_, chunk);
    }
  }
  host_seconds_ += timer.Seconds();
}

}  // namespace ossicle
