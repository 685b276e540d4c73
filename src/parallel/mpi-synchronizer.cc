#include "parallel/mpi-synchronizer.h"

#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <exception>
#include <optional>
#include <span>
#include <thread>

#include "base/host.h"
#include "base/log.h"
#include "base/timer.h"
#include "io/command.h"
#include "parallel/launch.h"
#include "parallel/watchdog.h"

namespace ossicle {
namespace {

// MPI counts in ints, so bytes travel in chunks.
constexpr size_t kChunkBytes = 1 << 30;
// The floats of an AllReduce that are in flight together, which bounds the memory that it takes.
constexpr size_t kChunkFloats = 1 << 22;
// Up to so many, of all ranks together, a sum costs its latency and not its bytes.
constexpr size_t kFewFloats = 1 << 18;
constexpr int kTag = 0;

void Check(int status) {
  if (status == MPI_SUCCESS) return;
  std::string text(MPI_MAX_ERROR_STRING, '\0');
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw Error("MPI failed: {}.", text.substr(0, length));
}

bool IsComplete(MPI_Request& request) {
  int complete = 0;
  Check(MPI_Test(&request, &complete, MPI_STATUS_IGNORE));
  return complete != 0;
}

/// MPI's own waits spin, and take the core from the data loader or from a rank that shares it.
void WaitWithBackoff(MPI_Request& request, const std::function<void()>& while_late = {}) {
  constexpr double kSpinSeconds = 100e-6;
  constexpr double kLongestSleep = 0.01;
  constexpr double kLateSeconds = 0.5;
  const Timer timer;
  while (!IsComplete(request)) {
    const double waited = timer.Seconds();
    if (waited < kSpinSeconds) continue;
    if (while_late && waited > kLateSeconds) while_late();
    std::this_thread::sleep_for(
        std::chrono::duration<double>(std::min(waited / 16, kLongestSleep)));
  }
}

/// Calls `action(offset, count)` for each chunk.
template <typename Action>
void ForEachChunk(size_t size, size_t chunk_size, const Action& action) {
  for (size_t offset = 0; offset < size; offset += chunk_size) {
    action(offset, static_cast<int>(std::min(chunk_size, size - offset)));
  }
}

/// The launchers' own variables for this are wrong under some of them.
std::vector<int> FindLocalRanks(int rank) {
  MPI_Comm host = MPI_COMM_NULL;
  int count = 0;
  Check(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &host));
  Check(MPI_Comm_size(host, &count));
  std::vector<int> ranks(count);
  Check(MPI_Allgather(&rank, 1, MPI_INT, ranks.data(), 1, MPI_INT, host));
  Check(MPI_Comm_free(&host));
  return ranks;
}

std::vector<std::string> AllGatherHostNames(int num_ranks) {
  constexpr size_t kBytes = HOST_NAME_MAX + 1;
  std::string mine = HostName();
  mine.resize(kBytes);
  std::string all(num_ranks * kBytes, '\0');
  Check(MPI_Allgather(mine.data(), kBytes, MPI_CHAR, all.data(), kBytes, MPI_CHAR, MPI_COMM_WORLD));
  std::vector<std::string> names(num_ranks);
  for (int rank = 0; rank < num_ranks; ++rank) names[rank] = all.c_str() + rank * kBytes;
  return names;
}

/// How MPI's "v" collectives divide a buffer: one segment for each rank.
struct Segments {
  std::vector<int> counts;
  std::vector<int> offsets;

  /// As even as they can be.
  Segments(int total, int num_ranks) {
    for (int64_t rank = 0; rank < num_ranks; ++rank) {
      offsets.push_back(static_cast<int>(total * rank / num_ranks));
      counts.push_back(static_cast<int>(total * (rank + 1) / num_ranks) - offsets.back());
    }
  }
};

[[noreturn]] void AbortOnTimeout(double seconds, const std::string& what) {
  WriteMessage("ERROR",
               fmt::format("waited {:g} s for {}. If it is only slow, raise --sync-timeout. "
                           "The same command carries on from the last checkpoint.",
                           seconds, what));
  AbortAllRanks();
  _exit(1);
}

class MpiSynchronizer final : public Synchronizer {
 public:
  explicit MpiSynchronizer(double timeout) : timeout_(timeout) {
    const Watchdog::Deadline deadline(watchdog_, StartupTimeout(), "all ranks to start");
    int provided = 0;
    Check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided));
    Check(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
    Check(MPI_Comm_rank(MPI_COMM_WORLD, &rank_));
    Check(MPI_Comm_size(MPI_COMM_WORLD, &size_));
    local_ranks_ = FindLocalRanks(rank_);
    host_names_ = AllGatherHostNames(size_);
  }

  ~MpiSynchronizer() override {
    // After an error the others are not coming, and AbortAllRanks ends them.
    if (std::uncaught_exceptions() > 0) return;
    const Watchdog::Deadline deadline(watchdog_, StartupTimeout(), "all ranks to end");
    MPI_Finalize();
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  std::vector<int> LocalRanks() const override { return local_ranks_; }

  void AllReduce(std::span<float> values, std::string_view purpose) override {
    const Watchdog::Deadline deadline = DeadlineFor(kOtherRanks, purpose);
    if (values.size() * size_ <= kFewFloats) return SumFewInRankOrder(values);
    ForEachChunk(values.size(), kChunkFloats,
                 [&](size_t offset, int count) { SumInRankOrder(values.subspan(offset, count)); });
  }

  void StartDeadline(std::string_view purpose) override {
    open_deadline_.emplace(watchdog_, OwnTimeout(), fmt::format("{} {}", kOtherRanks, purpose));
  }

  void EndDeadline() override { open_deadline_.reset(); }

  void MakeProgress() override {
    int found = 0;
    Check(MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE));
  }

  void Send(int to, std::string_view bytes, std::string_view purpose) override {
    const Watchdog::Deadline deadline = DeadlineFor(NameOf(to), purpose);
    const uint64_t size = bytes.size();
    Check(MPI_Send(&size, 1, MPI_UINT64_T, to, kTag, MPI_COMM_WORLD));
    ForEachChunk(size, kChunkBytes, [&](size_t offset, int count) {
      Check(MPI_Send(bytes.data() + offset, count, MPI_CHAR, to, kTag, MPI_COMM_WORLD));
    });
  }

  std::string Receive(int from, std::string_view purpose) override {
    const Watchdog::Deadline deadline = DeadlineFor(NameOf(from), purpose);
    uint64_t size = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    Check(MPI_Irecv(&size, 1, MPI_UINT64_T, from, kTag, MPI_COMM_WORLD, &request));
    WaitWithBackoff(request, [&] {
      if (is_root()) deadline.Describe(fmt::format("{} {}", NameLateRanks(from), purpose));
    });
    std::string bytes(size, '\0');
    ForEachChunk(size, kChunkBytes, [&](size_t offset, int count) {
      Check(
          MPI_Recv(&bytes[offset], count, MPI_CHAR, from, kTag, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    });
    return bytes;
  }

  void BroadcastBytes(std::string& bytes, std::string_view purpose) override {
    const Watchdog::Deadline deadline = DeadlineFor(is_root() ? kOtherRanks : NameOf(0), purpose);
    uint64_t size = bytes.size();
    MPI_Request request = MPI_REQUEST_NULL;
    Check(MPI_Ibcast(&size, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD, &request));
    WaitWithBackoff(request);
    bytes.resize(size);
    ForEachChunk(size, kChunkBytes, [&](size_t offset, int count) {
      Check(MPI_Bcast(&bytes[offset], count, MPI_CHAR, 0, MPI_COMM_WORLD));
    });
  }

 private:
  static constexpr const char* kOtherRanks = "the other ranks";

  /// Storage that hangs must end the job too, but reading a corpus takes far longer than a step.
  void OnHeartbeat(double seconds, std::string_view purpose) override {
    const double limit = 10 * timeout_;
    if (seconds > limit) AbortOnTimeout(limit, fmt::format("{} {}", NameOf(rank_), purpose));
  }

  double StartupTimeout() const { return std::max(timeout_, 60.0); }

  /// The root hears from all, and so knows who is missing. The others give it time to say so.
  double OwnTimeout() const { return is_root() ? timeout_ : 1.5 * timeout_ + 1; }

  Watchdog::Deadline DeadlineFor(std::string_view who, std::string_view purpose) {
    return {watchdog_, OwnTimeout(), fmt::format("{} {}", who, purpose)};
  }

  std::string NameOf(int rank) const {
    return fmt::format("rank {} on {}", rank, host_names_[rank]);
  }

  /// `first`, and the later ranks that have sent nothing either. One that stops in the middle of a
  /// sum may hold up only some of the others, and then any of these may be the cause.
  std::string NameLateRanks(int first) const {
    std::string names = NameOf(first);
    for (int rank = first + 1; rank < size_; ++rank) {
      int has_sent = 0;
      Check(MPI_Iprobe(rank, kTag, MPI_COMM_WORLD, &has_sent, MPI_STATUS_IGNORE));
      if (has_sent == 0) names += " and " + NameOf(rank);
    }
    return names;
  }

  /// MPI_Allreduce adds in an order that depends on the hosts and on its tuning. This is a
  /// reduce-scatter and an all-gather, which move as few bytes, and add in a fixed order.
  void SumInRankOrder(std::span<float> values) {
    const Segments segments(static_cast<int>(values.size()), size_);
    const std::span<float> mine = values.subspan(segments.offsets[rank_], segments.counts[rank_]);

    // Every rank's term of this rank's segment. The spare float gives an empty one an address.
    const Segments terms(size_ * segments.counts[rank_], size_);
    terms_.resize(size_ * mine.size() + 1);
    Check(MPI_Alltoallv(values.data(), segments.counts.data(), segments.offsets.data(), MPI_FLOAT,
                        terms_.data(), terms.counts.data(), terms.offsets.data(), MPI_FLOAT,
                        MPI_COMM_WORLD));

    AddTerms(mine);
    Check(MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_FLOAT, values.data(), segments.counts.data(),
                         segments.offsets.data(), MPI_FLOAT, MPI_COMM_WORLD));
  }

  /// The same bits in one exchange, for batch norm, which sums hundreds of times in a step.
  void SumFewInRankOrder(std::span<float> values) {
    const int count = static_cast<int>(values.size());
    terms_.resize(size_ * values.size());
    MPI_Request request = MPI_REQUEST_NULL;
    Check(MPI_Iallgather(values.data(), count, MPI_FLOAT, terms_.data(), count, MPI_FLOAT,
                         MPI_COMM_WORLD, &request));
    WaitWithBackoff(request);
    AddTerms(values);
  }

  /// terms_ holds each rank's term of `sum`, one after another.
  void AddTerms(std::span<float> sum) const {
    std::copy_n(terms_.begin(), sum.size(), sum.begin());
    for (int rank = 1; rank < size_; ++rank) {
      const float* term = terms_.data() + rank * sum.size();
      std::transform(sum.begin(), sum.end(), term, sum.begin(), std::plus<>());
    }
  }

  double timeout_;
  Watchdog watchdog_{AbortOnTimeout};
  std::optional<Watchdog::Deadline> open_deadline_;
  int rank_ = 0;
  int size_ = 1;
  std::vector<int> local_ranks_;
  std::vector<std::string> host_names_;  ///< by rank
  std::vector<float> terms_;
};

}  // namespace

void MpiOptions::Register(Options& options) {
  options.Add("sync-timeout", &timeout_seconds,
              "End the job when a rank has not answered for so many seconds.");
}

std::unique_ptr<Synchronizer> NewMpiSynchronizer(const MpiOptions& options) {
  RequireAtLeast("--sync-timeout", options.timeout_seconds, 1);
  if (!LaunchedRank()) return std::make_unique<Synchronizer>();
  StartCommandServer();  // Not every fabric survives a fork after MPI has started.
  return std::make_unique<MpiSynchronizer>(options.timeout_seconds);
}

void AbortAllRanks() {
  constexpr int kSecondsToAbort = 10;
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  if (started == 0 || ended != 0) return;
  alarm(kSecondsToAbort);  // Even aborting needs a launcher that answers.
  MPI_Abort(MPI_COMM_WORLD, 1);
}

}  // namespace ossicle
