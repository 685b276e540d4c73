#include "cudasim/ledger.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "cudasim/footprint.h"
#include "cudasim/lanes.h"
#include "cudasim/simulator.h"

namespace cudasim {

Arithmetic kernel_arithmetic;

namespace {

thread_local const char* operation_name = "";
Footprint* running_footprint = nullptr;

/// Null unless the simulator is recording.
Work* Record(Simulator& simulator, Work work) {
  if (!simulator.ledger) return nullptr;
  work.operation = operation_name;
  return &simulator.ledger->emplace_back(std::move(work));
}

/// Adds up what the blocks of one kernel do.
class Meter {
 public:
  Meter(const Memory& memory, Kernel kernel, Order order)
      : footprint_(memory), kernel_(std::move(kernel)), order_(order) {
    kernel_arithmetic = {};
  }

  const Kernel& kernel() const { return kernel_; }
  const Footprint& footprint() const { return footprint_; }

  /// Returns the work of these blocks and all before them. A count of 0 is the whole grid.
  Work RunBlocks(uint64_t first = 0, uint64_t count = 0) {
    kernel_.first_block = first;
    kernel_.num_blocks = count;
    running_footprint = &footprint_;
    Run(kernel_, order_);
    running_footprint = nullptr;
    return {Work::Kind::kKernel, footprint_.bytes(), kernel_arithmetic};
  }

 private:
  Footprint footprint_;
  Kernel kernel_;
  Order order_;
};

/// A kernel, its number of blocks, and the bytes and arithmetic of one of them. A network's layers
/// repeat, and launches that agree in all these are taken to be alike.
using Fingerprint = std::tuple<const void*, uint64_t, double, Arithmetic>;
std::map<Fingerprint, Work> samples;

/// A first run of blocks brings into the cache what neighbours share, such as a bias. The rest of
/// the grid is taken to go on as a second run does.
Work Sample(Meter& meter) {
  const dim3 grid = meter.kernel().grid;
  const uint64_t blocks = uint64_t{grid.x} * grid.y * grid.z;
  const uint64_t first_run = std::max<uint64_t>(8, blocks / 512);
  const uint64_t second_run = 4 * first_run;
  if (blocks < 2 * second_run) return meter.RunBlocks();

  const uint64_t start = blocks / 4;
  const Work one = meter.RunBlocks(start, 1);
  const auto [sample, is_new] =
      samples.try_emplace({meter.kernel().address, blocks, one.bytes, one.arithmetic});
  Work& work = sample->second;
  if (!is_new) return work;
  work = meter.RunBlocks(start + 1, first_run - 1);
  const Work both = meter.RunBlocks(start + first_run, second_run);
  const double factor = static_cast<double>(blocks - first_run) / static_cast<double>(second_run);
  work.bytes += factor * (both.bytes - work.bytes);
  for (int unit = 0; unit < kNumUnits; ++unit) {
    work.arithmetic[unit] += factor * (both.arithmetic[unit] - work.arithmetic[unit]);
  }
  return work;
}

Work Measure(const Memory& memory, const Kernel& kernel, Order order, Execution execution) {
  Meter meter(memory, kernel, order);
  if (execution == Execution::kAll) return meter.RunBlocks();
  Work work = Sample(meter);
  // A NaN made of missing data could otherwise turn a later kernel from its usual path.
  meter.footprint().ZeroWhatWasWritten();
  return work;
}

}  // namespace

void Simulator::Enqueue(Stream& stream, const Work& work, Operation operation) {
  Record(*this, work);
  timeline.Enqueue(stream, Executes(work) ? std::move(operation) : Operation());
}

bool Simulator::Executes(const Work& work) const {
  // Kernels find their way by tables of lengths and labels, which are small.
  constexpr double kLargestTable = 1 << 20;
  return execution == Execution::kAll || work.kind == Work::Kind::kDownload ||
         (work.kind == Work::Kind::kUpload && work.bytes <= kLargestTable);
}

void Simulator::Enqueue(Stream& stream, Kernel kernel) {
  ++counters.launches;
  Work* entry = Record(*this, {Work::Kind::kKernel});
  const auto run = [this, kernel = std::move(kernel), order = order, how = execution, entry] {
    if (entry == nullptr) {
      if (how == Execution::kAll) Run(kernel, order);
    } else if (how != Execution::kNone) {
      const Work work = Measure(memory, kernel, order, how);
      entry->bytes = work.bytes;
      entry->arithmetic = work.arithmetic;
    }
  };
  timeline.Enqueue(stream, {run});
}

void SetExecution(Execution execution) { Access()->execution = execution; }

void StartRecording() {
  StopRecording();
  samples.clear();
  Access()->ledger.emplace();
}

std::vector<Work> StopRecording() {
  const Access access;
  access->WaitFor(access->timeline.Unconfirmed(kHost));
  const std::deque<Work> ledger = std::exchange(access->ledger, {}).value_or(std::deque<Work>());
  return {ledger.begin(), ledger.end()};
}

void NameOperation(const char* name) { operation_name = name; }

void NoteAccess(const void* address, size_t size, bool is_store) {
  if (running_footprint != nullptr) running_footprint->Note(address, size, is_store);
}

}  // namespace cudasim
