#include "cudasim/simulator.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "cudasim/fault.h"

namespace cudasim {
namespace {

std::mutex mutex;
// Never destroyed, since static objects may free device memory as the program ends.
Simulator* simulator = nullptr;
struct sigaction earlier_handler;

void ExplainRefusedAccess(int, siginfo_t* signal, void*) {
  const std::string reason = simulator->memory.Explain(signal->si_addr);
  if (!reason.empty()) Abort(reason);
  // The access is tried again on return.
  sigaction(SIGSEGV, &earlier_handler, nullptr);
}

void WriteReport() {
  const char* path = std::getenv("CUDASIM_REPORT");
  if (path == nullptr) return;
  FILE* file = std::fopen(path, "ae");
  if (file == nullptr) Fault("cannot write CUDASIM_REPORT={}", path);
  const Counters& counters = simulator->counters;
  fmt::print(file,
             "pid={} launches={} products={} copies={} pageable_copies={} allocations={} "
             "synchronizations={} peak_bytes={} uploaded_bytes={} downloaded_bytes={} "
             "contexts={}\n",
             getpid(), counters.launches, counters.products, counters.copies,
             counters.pageable_copies, counters.allocations, counters.synchronizations,
             counters.peak_bytes, counters.uploaded_bytes, counters.downloaded_bytes,
             fmt::join(simulator->opened_contexts, ","));
  std::fclose(file);
}

Order OrderFromEnvironment() {
  const char* value = std::getenv("CUDASIM_ORDER");
  const std::string_view name = value != nullptr ? value : "shuffled";
  if (name == "forward") return Order::kForward;
  if (name == "reversed") return Order::kReversed;
  if (name == "shuffled") return Order::kShuffled;
  Fault("CUDASIM_ORDER must be forward, reversed or shuffled, not \"{}\"", name);
}

}  // namespace

Simulator::Simulator()
    : driver_version(DriverVersion().value_or(CUDART_VERSION)), order(OrderFromEnvironment()) {
  for (const Card& card : VisibleCards()) gpus_.push_back({card, static_cast<int>(gpus_.size())});
}

std::vector<Gpu>& Simulator::Gpus() {
  // Any driver of the same major version will do.
  Expect(driver_version / 1000 >= CUDART_VERSION / 1000, cudaErrorInsufficientDriver);
  Expect(!gpus_.empty(), cudaErrorNoDevice);
  return gpus_;
}

Gpu& Simulator::GpuAt(int index) {
  Expect(index < std::ssize(Gpus()) && index >= 0, cudaErrorInvalidDevice);
  return gpus_[index];
}

Gpu& Simulator::Open(int index) {
  Gpu& gpu = GpuAt(index);
  if (gpu.default_stream) return gpu;
  Expect(!gpu.card.exclusive || !gpu.card.occupied || gpu.card.under_mps,
         cudaErrorDevicesUnavailable);
  Expect(!gpu.card.prohibited, cudaErrorDevicesUnavailable);
  Expect(!gpu.card.broken, cudaErrorUnknown);
  gpu.default_stream = std::make_shared<Stream>(index, Stream::Kind::kDefault);
  opened_contexts.push_back(gpu.card.number);
  return gpu;
}

Stream& Simulator::Resolve(cudaStream_t handle) {
  if (handle == nullptr) return *OpenCurrent().default_stream;
  Expect(streams.contains(handle), cudaErrorInvalidResourceHandle);
  return *streams[handle];
}

Stream& Simulator::ResolveHere(cudaStream_t handle) {
  Stream& stream = Resolve(handle);
  Expect(stream.device == OpenCurrent().index, cudaErrorInvalidResourceHandle);
  return stream;
}

void Simulator::WaitFor(const std::vector<Mark>& marks) {
  if (std::ranges::all_of(marks, Timeline::IsConfirmed)) return;
  ++counters.synchronizations;
  for (const Mark& mark : marks) timeline.WaitFor(mark);
}

Access::Access() : lock_(mutex) {
  if (simulator != nullptr) return;
  simulator = new Simulator;
  std::atexit(WriteReport);
  struct sigaction handler = {};
  handler.sa_sigaction = ExplainRefusedAccess;
  handler.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &handler, &earlier_handler);
}

Simulator& Access::operator*() const { return *simulator; }

Counters ReadCounters() { return Access()->counters; }
std::vector<int> OpenedContexts() { return Access()->opened_contexts; }
bool HasContext(int index) { return Access()->GpuAt(index).default_stream != nullptr; }
void SetOrder(Order order) { Access()->order = order; }

void Reset() {
  const Access access;
  access->WaitFor(access->timeline.Unconfirmed(kHost));
  delete std::exchange(simulator, new Simulator);
  Simulator::current_device = 0;
  Simulator::last_error = cudaSuccess;
}

}  // namespace cudasim
