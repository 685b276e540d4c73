#include "parallel/all-reducer.h"

#include <algorithm>
#include <chrono>
#include <future>
#include <utility>

#include "base/error.h"
#include "base/timer.h"

namespace ossicle {
namespace {

constexpr std::string_view kConnecting = "to connect with NCCL";

/// Each is by rank. A rank has a library, or else a complaint.
std::string ReasonAgainstNccl(const std::vector<std::string>& complaints,
                              const std::vector<std::string>& libraries,
                              const std::vector<std::string>& gpus) {
  for (int rank = 0; rank < std::ssize(gpus); ++rank) {
    if (!complaints[rank].empty()) return fmt::format("on rank {}, {}", rank, complaints[rank]);
    if (libraries[rank] != libraries[0]) {
      return fmt::format("rank 0 has {}, and rank {} has {}.", libraries[0], rank, libraries[rank]);
    }
    if (gpus[rank].starts_with("MIG-")) return fmt::format("rank {} is on a MIG slice.", rank);
    const auto first_user = std::ranges::find(gpus, gpus[rank]) - gpus.begin();
    if (first_user != rank) return fmt::format("ranks {} and {} share a GPU.", first_user, rank);
  }
  return "";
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

AllReducer::~AllReducer() {
  if (!communicator_) return;
  ranks_.StartDeadline("to disconnect from NCCL");
  communicator_.reset();
  ranks_.EndDeadline();
}

std::string AllReducer::TryToConnect() {
  Buffer trial(device_);  // It outlives the communicator, or freeing it could wait for ever.
  std::unique_ptr<Communicator> communicator;
  std::string complaint;
  try {
    communicator = device_.NewCommunicator();
    if (!communicator) complaint = "the device is not a GPU.";
  } catch (const Error& error) {
    complaint = error.what();
  }
  const std::vector<std::string> complaints = ranks_.AllGather(complaint, kConnecting);
  const std::vector<std::string> libraries =
      ranks_.AllGather(communicator ? communicator->Description() : "", kConnecting);
  const std::vector<std::string> gpus = ranks_.AllGather(device_.Uuid(), kConnecting);
  std::string reason = ReasonAgainstNccl(complaints, libraries, gpus);
  if (!reason.empty()) return reason;

  // A failure from here on ends the job, since other ranks may be waiting inside NCCL.
  const std::string id =
      ranks_.Broadcast(ranks_.is_root() ? communicator->NewId() : "", kConnecting);
  device_.Zero(trial.Resize(1, 1 << 18));
  ranks_.StartDeadline(kConnecting);
  std::future<void> connecting = std::async(std::launch::async, [&] {
    communicator->Connect(id, ranks_.rank(), ranks_.size());
    // NCCL opens its links, and takes their memory, only at the first sum that needs them.
    communicator->StartSum(trial.tensor().Part(0, 1, 1));
    communicator->StartSum(trial.tensor());
    communicator->FinishSums();
    communicator->Wait([] {});
  });
  while (connecting.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready) {
    ranks_.MakeProgress();
  }
  connecting.get();
  ranks_.EndDeadline();
  communicator_ = std::move(communicator);
  return "";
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
