#include "parallel/mpi-synchronizer.h"

#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <exception>
#include <thread>

#include "base/host.h"
#include "base/log.h"
#include "base/timer.h"
#include "io/command.h"
#include "parallel/watchdog.h"
#include "train/launch.h"

namespace ossicle {
namespace {

// MPI counts in ints, so bytes travel in pieces.
constexpr size_t kPieceBytes = 1 << 30;
// Floats of one Sum that are in flight together, which bounds the memory that it takes.
constexpr size_t kPieceFloats = 1 << 22;
constexpr int kTag = 0;

void Check(int status) {
  if (status == MPI_SUCCESS) return;
  std::string text(MPI_MAX_ERROR_STRING, '\0');
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw Error("MPI failed: {}.", text.substr(0, length));
}

/// MPI's own waits spin, and take the core from the loader or from a rank that shares it.
void Await(MPI_Request& request, const std::function<void()>& while_late = {}) {
  constexpr double kLateSeconds = 0.5;
  constexpr double kSpinSeconds = 100e-6;
  const Timer timer;
  for (int done = 0; Check(MPI_Test(&request, &done, MPI_STATUS_IGNORE)), done == 0;) {
    const double waited = timer.Seconds();
    if (waited < kSpinSeconds) continue;
    if (while_late && waited > kLateSeconds) while_late();
    std::this_thread::sleep_for(std::chrono::duration<double>(std::min(waited / 16, 0.01)));
  }
}

/// Calls `move(offset, count)` for each piece.
template <typename Move>
void InPieces(size_t size, size_t piece, const Move& move) {
  for (size_t offset = 0; offset < size; offset += piece) {
    move(offset, static_cast<int>(std::min(piece, size - offset)));
  }
}

void GiveUpWaiting(double seconds, const std::string& what) {
  WriteMessage("ERROR",
               fmt::format("waited {:g} s for {}. If it is only slow, raise --sync-timeout. "
                           "The same command carries on from the last checkpoint.",
                           seconds, what));
  AbortRanks();
  _exit(1);
}

class MpiSynchronizer final : public Synchronizer {
 public:
  explicit MpiSynchronizer(double timeout) : timeout_(timeout) {
    const Watchdog::Wait wait(watchdog_, std::max(timeout, kLeastToStart), "all ranks to start");
    int provided = 0;
    Check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided));
    Check(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
    Check(MPI_Comm_rank(MPI_COMM_WORLD, &rank_));
    Check(MPI_Comm_size(MPI_COMM_WORLD, &size_));

    // The launchers' own variables are wrong under some of them.
    MPI_Comm host = MPI_COMM_NULL;
    int count = 0;
    Check(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &host));
    Check(MPI_Comm_size(host, &count));
    neighbours_.resize(count);
    Check(MPI_Allgather(&rank_, 1, MPI_INT, neighbours_.data(), 1, MPI_INT, host));
    Check(MPI_Comm_free(&host));

    std::string name = HostName();
    name.resize(kNameBytes);
    host_names_.resize(size_ * kNameBytes);
    Check(MPI_Allgather(name.data(), kNameBytes, MPI_CHAR, host_names_.data(), kNameBytes, MPI_CHAR,
                        MPI_COMM_WORLD));
  }

  ~MpiSynchronizer() override {
    // After an error the others are not coming, and AbortRanks ends them.
    if (std::uncaught_exceptions() > 0) return;
    const Watchdog::Wait wait(watchdog_, std::max(timeout_, kLeastToStart), "all ranks to end");
    MPI_Finalize();
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  std::vector<int> Neighbours() const override { return neighbours_; }

  void Send(int to, std::string_view bytes, std::string_view purpose) override {
    const Watchdog::Wait wait = WaitFor(to, purpose);
    const uint64_t size = bytes.size();
    Check(MPI_Send(&size, 1, MPI_UINT64_T, to, kTag, MPI_COMM_WORLD));
    InPieces(size, kPieceBytes, [&](size_t offset, int count) {
      Check(MPI_Send(bytes.data() + offset, count, MPI_CHAR, to, kTag, MPI_COMM_WORLD));
    });
  }

  std::string Receive(int from, std::string_view purpose) override {
    const Watchdog::Wait wait = WaitFor(from, purpose);
    uint64_t size = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    Check(MPI_Irecv(&size, 1, MPI_UINT64_T, from, kTag, MPI_COMM_WORLD, &request));
    Await(request, [&] {
      if (leads()) wait.Describe(fmt::format("{} {}", SilentRanks(from), purpose));
    });
    std::string bytes(size, '\0');
    InPieces(size, kPieceBytes, [&](size_t offset, int count) {
      Check(
          MPI_Recv(&bytes[offset], count, MPI_CHAR, from, kTag, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    });
    return bytes;
  }

  void Broadcast(std::string& bytes, std::string_view purpose) override {
    const Watchdog::Wait wait = WaitFor(leads() ? kAnyRank : 0, purpose);
    uint64_t size = bytes.size();
    MPI_Request request = MPI_REQUEST_NULL;
    Check(MPI_Ibcast(&size, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD, &request));
    Await(request);
    bytes.resize(size);
    InPieces(size, kPieceBytes, [&](size_t offset, int count) {
      Check(MPI_Bcast(&bytes[offset], count, MPI_CHAR, 0, MPI_COMM_WORLD));
    });
  }

  void Sum(std::span<float> values, std::string_view purpose) override {
    const Watchdog::Wait wait = WaitFor(kAnyRank, purpose);
    InPieces(values.size(), kPieceFloats,
             [&](size_t offset, int count) { SumPiece(values.data() + offset, count); });
  }

 private:
  static constexpr int kAnyRank = -1;
  static constexpr int kNameBytes = HOST_NAME_MAX + 1;
  static constexpr double kLeastToStart = 60;

  /// Storage that hangs must end the job too, but reading a corpus takes far longer than a step.
  void StillAtWork(double seconds, std::string_view purpose) override {
    constexpr double kPatience = 10;
    if (seconds <= kPatience * timeout_) return;
    GiveUpWaiting(kPatience * timeout_,
                  fmt::format("rank {} on {} {}", rank_, HostName(), purpose));
  }

  std::string NameOf(int rank) const {
    return fmt::format("rank {} on {}", rank, host_names_.c_str() + rank * kNameBytes);
  }

  /// `first`, and the later ranks that have sent nothing either. One that stops in the middle of a
  /// sum may hold up only some of the others, and then any of these may be the cause.
  std::string SilentRanks(int first) const {
    std::string names = NameOf(first);
    for (int rank = first + 1; rank < size_; ++rank) {
      int has_sent = 0;
      Check(MPI_Iprobe(rank, kTag, MPI_COMM_WORLD, &has_sent, MPI_STATUS_IGNORE));
      if (has_sent == 0) names += " and " + NameOf(rank);
    }
    return names;
  }

  /// The first rank hears from all, and so knows who is missing. The others give it time to say so.
  Watchdog::Wait WaitFor(int other, std::string_view purpose) {
    const std::string who = other == kAnyRank ? "the other ranks" : NameOf(other);
    return {watchdog_, leads() ? timeout_ : 1.5 * timeout_ + 1, fmt::format("{} {}", who, purpose)};
  }

  /// MPI_Allreduce adds in an order that depends on the hosts and its tuning. Here each rank adds
  /// up one slice in the order of the ranks, which moves as few bytes.
  void SumPiece(float* values, int count) {
    std::vector<int> counts(size_), starts(size_), part_starts(size_);
    const auto edge = [&](int rank) { return static_cast<int>(int64_t{count} * rank / size_); };
    const int mine = edge(rank_ + 1) - edge(rank_);
    const std::vector<int> part_counts(size_, mine);
    for (int rank = 0; rank < size_; ++rank) {
      starts[rank] = edge(rank);
      counts[rank] = edge(rank + 1) - edge(rank);
      part_starts[rank] = rank * mine;
    }
    parts_.resize(static_cast<size_t>(size_) * mine + 1);
    Check(MPI_Alltoallv(values, counts.data(), starts.data(), MPI_FLOAT, parts_.data(),
                        part_counts.data(), part_starts.data(), MPI_FLOAT, MPI_COMM_WORLD));
    float* sum = values + starts[rank_];
    std::copy_n(parts_.data(), mine, sum);
    for (int rank = 1; rank < size_; ++rank) {
      std::transform(sum, sum + mine, parts_.data() + part_starts[rank], sum, std::plus<>());
    }
    Check(MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_FLOAT, values, counts.data(), starts.data(),
                         MPI_FLOAT, MPI_COMM_WORLD));
  }

  double timeout_;
  Watchdog watchdog_{GiveUpWaiting};
  int rank_ = 0;
  int size_ = 1;
  std::vector<int> neighbours_;
  std::string host_names_;  ///< kNameBytes for each rank
  std::vector<float> parts_;
};

}  // namespace

void MpiOptions::Register(Options& options) {
  options.Add("sync-timeout", &timeout_seconds,
              "End the job when a rank has not answered for so many seconds.");
}

std::unique_ptr<Synchronizer> JoinRanks(const MpiOptions& options) {
  RequireAtLeast("--sync-timeout", options.timeout_seconds, 1);
  if (!LaunchedRank()) return std::make_unique<Synchronizer>();
  StartCommandServer();
  return std::make_unique<MpiSynchronizer>(options.timeout_seconds);
}

void AbortRanks() {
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
