#include "cudasim/ledger.h"

#include <algorithm>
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

/// Runs some blocks and returns the factor by which those after `warm` fall short of the rest.
/// What neighbouring blocks share, such as a bias, is in the cache by the time that is called.
double RunSample(Kernel kernel, Order order, const std::function<void()>& warm) {
  const uint64_t blocks = uint64_t{kernel.grid.x} * kernel.grid.y * kernel.grid.z;
  const uint64_t first_run = std::max<uint64_t>(8, blocks / 512);
  const uint64_t second_run = 4 * first_run;
  if (2 * second_run > blocks) {
    Run(kernel, order);
    return 1;
  }
  kernel.first_block = blocks / 4;
  kernel.num_blocks = first_run;
  Run(kernel, order);
  warm();
  kernel.first_block += first_run;
  kernel.num_blocks = second_run;
  Run(kernel, order);
  return static_cast<double>(blocks - first_run) / static_cast<double>(second_run);
}

Work Measure(const Memory& memory, const Kernel& kernel, Order order, Execution execution) {
  Footprint footprint(memory);
  running_footprint = &footprint;
  kernel_arithmetic = {};
  Work work = {Work::Kind::kKernel};
  double factor = 1;
  if (execution == Execution::kAll) {
    Run(kernel, order);
  } else {
    factor = RunSample(kernel, order, [&] {
      work.bytes = footprint.bytes();
      work.arithmetic = kernel_arithmetic;
    });
    // A NaN made of missing data could otherwise turn a later kernel from its usual path.
    footprint.ZeroWhatWasWritten();
  }
  running_footprint = nullptr;
  work.bytes += factor * (footprint.bytes() - work.bytes);
  for (int unit = 0; unit < kNumUnits; ++unit) {
    work.arithmetic[unit] += factor * (kernel_arithmetic[unit] - work.arithmetic[unit]);
  }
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
