#include "cudasim/lanes.h"

#include <link.h>

#include <algorithm>
#include <array>
#include <bit>
#include <deque>
#include <map>
#include <numeric>
#include <random>
#include <set>
#include <vector>

#include "cudasim/cooperative.h"
#include "cudasim/fault.h"
#include "cudasim/fibre.h"
#include "cudasim/pages.h"

uint3 threadIdx;
uint3 blockIdx;
dim3 blockDim;
dim3 gridDim;

// The ELF interface to thread-local storage. The argument is {module, offset}.
extern "C" void* __tls_get_addr(const size_t*);  // NOLINT(readability-identifier-naming)

namespace cudasim {
namespace {

/// The thread-local variables of the library that holds `kernel`: all its `__shared__` ones.
std::span<std::byte> StaticShared(const void* kernel) {
  struct Segment {
    uintptr_t kernel = 0;
    size_t module = 0;
    size_t size = 0;
  };
  static auto& segments = *new std::map<const void*, Segment>;
  const auto [entry, is_new] = segments.try_emplace(kernel);
  Segment& segment = entry->second;
  if (is_new) {
    segment.kernel = reinterpret_cast<uintptr_t>(kernel);
    const auto inspect = [](dl_phdr_info* library, size_t, void* result) {
      auto& found = *static_cast<Segment*>(result);
      found.module = library->dlpi_tls_modid;
      found.size = 0;
      int holds_kernel = 0;
      for (const auto& header : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
        if (header.p_type == PT_TLS) found.size = header.p_memsz;
        if (found.kernel - library->dlpi_addr - header.p_vaddr < header.p_memsz) holds_kernel = 1;
      }
      return holds_kernel;
    };
    dl_iterate_phdr(inspect, &segment);
  }
  if (segment.size == 0) return {};
  const size_t start[] = {segment.module, 0};
  return {static_cast<std::byte*>(__tls_get_addr(start)), segment.size};
}

uint3 Unflatten(uint64_t index, dim3 shape) {
  return {static_cast<unsigned>(index % shape.x), static_cast<unsigned>(index / shape.x % shape.y),
          static_cast<unsigned>(index / shape.x / shape.y)};
}

struct Lane {
  uint3 index;
  int warp;
  int place;               // in its warp
  Fibre* fibre = nullptr;  // from its start to its end

  // The arguments and result of MeetWarp.
  uint32_t mask;
  int source;
  uint64_t value;
  WarpExchange exchange;
};

struct Warp {
  uint32_t alive;
  uint32_t waiting;
};

/// A block whose lanes all wait at a grid barrier.
struct ParkedBlock {
  uint3 index;
  std::vector<Fibre*> fibres;
  std::vector<std::byte> dynamic_shared;
  std::vector<std::byte> static_shared;
};

/// One fibre runs lane after lane until one has to wait, and only then is another needed. So a
/// kernel without barriers is a plain loop.
class Scheduler {
 public:
  static Scheduler& Get() {
    static Scheduler& scheduler = *new Scheduler;
    return scheduler;
  }

  void Run(const Kernel& kernel, Order order) {
    kernel_ = &kernel;
    blockDim = kernel.block;
    gridDim = kernel.grid;
    ArrangeLanes(order);
    ArrangeBlocks(order);
    dynamic_shared_ = shared_pages_.data().last((kernel.shared_bytes + 15) / 16 * 16);
    static_shared_ = StaticShared(kernel.address);
    // Host code may keep thread-local variables of its own among the shared ones.
    saved_.assign(static_shared_.begin(), static_shared_.end());
    met_ = true;
    some_block_ended_ = false;
    StartBlock();
    SwitchTo(IdleFibre());
    std::ranges::copy(saved_, static_shared_.begin());
    kernel_ = nullptr;
  }

  int MeetBlock(bool vote, int line) {
    if (at_barrier_++ == 0) barrier_line_ = line;
    if (line != barrier_line_) {
      Fault("the threads of a block wait at different barriers, on lines {} and {}",
            std::min(line, barrier_line_), std::max(line, barrier_line_));
    }
    ayes_ += vote ? 1 : 0;
    ReleaseBlockIfMet();
    Wait();
    return last_ayes_;
  }

  void MeetGrid() {
    if (!cooperative_.contains(kernel_->address)) {
      Fault("a grid barrier in a kernel that was not launched cooperatively");
    }
    if (some_block_ended_) Fault("deadlock: a block has ended, and another waits for the grid");
    if (++at_grid_barrier_ == std::ssize(lane_order_)) {
      ParkBlock();
      if (blocks_left_ == 0 && released_.empty()) released_.swap(parked_);
      met_ = true;
      NextBlock();
    }
    Wait();
  }

  void AllowGridBarriers(const void* kernel) { cooperative_.insert(kernel); }

  WarpExchange MeetWarp(uint32_t mask, uint64_t value, int source) {
    Lane& lane = *lane_;
    if ((mask >> lane.place & 1) == 0) Fault("the mask {:#x} leaves out its caller", mask);
    lane.mask = mask;
    lane.source = source;
    lane.value = value;
    warps_[lane.warp].waiting |= 1U << lane.place;
    ReleaseWarpIfMet(lane.warp, mask);
    Wait();
    return lane.exchange;
  }

  const Kernel* kernel() const { return kernel_; }
  const Lane& lane() const { return *lane_; }
  void* dynamic_shared() const { return dynamic_shared_.data(); }

 private:
  /// Lists 0 to count - 1 with the first to run last, as `ready_` is a stack.
  void Arrange(std::vector<int>& list, int count, Order order) {
    list.resize(count);
    std::iota(list.rbegin(), list.rend(), 0);
    if (order == Order::kReversed) std::ranges::reverse(list);
    if (order == Order::kShuffled) std::ranges::shuffle(list, random_);
  }

  void ArrangeLanes(Order order) {
    const int count = static_cast<int>(blockDim.x * blockDim.y * blockDim.z);
    Arrange(warp_order_, (count + warpSize - 1) / warpSize, order);
    Arrange(place_order_, warpSize, order);
    lane_order_.clear();
    for (const int warp : warp_order_) {
      for (const int place : place_order_) {
        const int flat = warp * warpSize + place;
        if (flat >= count) continue;
        Lane& lane = lanes_[flat];
        lane.index = Unflatten(flat, blockDim);
        lane.warp = warp;
        lane.place = place;
        lane_order_.push_back(&lane);
      }
    }
  }

  /// Steps of any size that is prime to the number of blocks visit each once.
  void ArrangeBlocks(Order order) {
    blocks_left_ = num_blocks_ = uint64_t{gridDim.x} * gridDim.y * gridDim.z;
    if (kernel_->num_blocks > 0) blocks_left_ = num_blocks_ = kernel_->num_blocks;
    block_ = order == Order::kReversed ? num_blocks_ - 1 : 0;
    block_step_ = order == Order::kReversed ? num_blocks_ - 1 : 1;
    if (order != Order::kShuffled) return;
    block_ = random_() % num_blocks_;
    block_step_ = random_() % num_blocks_;
    while (std::gcd(block_step_, num_blocks_) != 1) ++block_step_;
  }

  void StartBlock() {
    blockIdx = Unflatten(kernel_->first_block + block_, gridDim);
    block_ = (block_ + block_step_) % num_blocks_;
    --blocks_left_;
    ReadyAllLanes();
    Poison(dynamic_shared_);
    // This covers every kernel's variables, which is too much for each block of a plain loop.
    if (std::exchange(met_, false)) Poison(static_shared_);
  }

  void ReadyAllLanes() {
    alive_ = static_cast<int>(lane_order_.size());
    for (const int warp : warp_order_) {
      warps_[warp] = {~0U >> std::max(0, (warp + 1) * warpSize - alive_), 0};
    }
    ready_ = lane_order_;
  }

  void ParkBlock() {
    at_grid_barrier_ = 0;
    parked_.push_back({blockIdx,
                       {},
                       {dynamic_shared_.begin(), dynamic_shared_.end()},
                       {static_shared_.begin(), static_shared_.end()}});
    for (Lane* lane : lane_order_) {
      parked_.back().fibres.push_back(std::exchange(lane->fibre, nullptr));
    }
  }

  /// One that has not started, or else one that the last grid barrier released.
  void NextBlock() {
    if (blocks_left_ > 0) return StartBlock();
    const ParkedBlock& block = released_.front();
    blockIdx = block.index;
    for (size_t i = 0; i < lane_order_.size(); ++i) lane_order_[i]->fibre = block.fibres[i];
    std::ranges::copy(block.dynamic_shared, dynamic_shared_.begin());
    std::ranges::copy(block.static_shared, static_shared_.begin());
    released_.pop_front();
    ReadyAllLanes();
  }

  /// What every fibre does.
  [[noreturn]] void Work() {
    while (true) {
      while (!ready_.empty() && ready_.back()->fibre == nullptr) {
        Lane& lane = EnterNextLane();
        lane.fibre = running_;
        kernel_->body();
        Retire(lane);
      }
      if (alive_ == 0) {
        some_block_ended_ = true;
        if (!parked_.empty()) Fault("deadlock: a block has ended, and another waits for the grid");
      }
      if (alive_ == 0 && (blocks_left_ > 0 || !released_.empty())) {
        NextBlock();
      } else {
        idle_.push_back(running_);
        SwitchTo(alive_ == 0 ? host_ : NextFibre());
      }
    }
  }

  Lane& EnterNextLane() {
    lane_ = ready_.back();
    ready_.pop_back();
    threadIdx = lane_->index;
    return *lane_;
  }

  void Wait() {
    met_ = true;
    SwitchTo(NextFibre());
    EnterNextLane();
  }

  /// The others no longer wait for a lane that has ended.
  void Retire(Lane& lane) {
    lane.fibre = nullptr;
    --alive_;
    Warp& warp = warps_[lane.warp];
    warp.alive &= ~(1U << lane.place);
    for (uint32_t left = warp.waiting; left != 0; left &= (left - 1) & warp.waiting) {
      ReleaseWarpIfMet(lane.warp, lanes_[lane.warp * warpSize + std::countr_zero(left)].mask);
    }
    if (at_barrier_ > 0) ReleaseBlockIfMet();
  }

  void ReleaseBlockIfMet() {
    if (at_barrier_ < alive_) return;
    at_barrier_ = 0;
    last_ayes_ = std::exchange(ayes_, 0);
    for (Lane* lane : lane_order_) {
      if (lane->fibre != nullptr) ready_.push_back(lane);
    }
  }

  void ReleaseWarpIfMet(int index, uint32_t mask) {
    Warp& warp = warps_[index];
    const uint32_t members = mask & warp.alive;
    if ((members & ~warp.waiting) != 0) return;
    Lane* lanes = &lanes_[index * warpSize];
    uint32_t ayes = 0;
    for (uint32_t left = members; left != 0; left &= left - 1) {
      const Lane& lane = lanes[std::countr_zero(left)];
      if (lane.mask != mask) return;  // It has another meeting to finish first.
      if (lane.value != 0) ayes |= 1U << lane.place;
    }
    warp.waiting &= ~members;
    for (const int place : place_order_) {
      if ((members >> place & 1) == 0) continue;
      Lane& lane = lanes[place];
      const bool source_came = (members >> lane.source & 1) != 0;
      lane.exchange = {source_came ? lanes[lane.source].value : ~uint64_t{0}, ayes};
      ready_.push_back(&lane);
    }
  }

  Fibre& NextFibre() {
    if (ready_.empty()) {
      if (at_grid_barrier_ > 0) Fault("deadlock: only some of a block's threads wait for the grid");
      Fault("deadlock: {} threads wait for their block, and {} for their warps", at_barrier_,
            alive_ - at_barrier_);
    }
    Fibre* fibre = ready_.back()->fibre;
    return fibre != nullptr ? *fibre : IdleFibre();
  }

  Fibre& IdleFibre() {
    if (idle_.empty()) return fibres_.emplace_back([] { Get().Work(); });
    Fibre* fibre = idle_.back();
    idle_.pop_back();
    return *fibre;
  }

  void SwitchTo(Fibre& next) { std::exchange(running_, &next)->SwitchTo(next); }

  const Kernel* kernel_ = nullptr;
  std::minstd_rand random_;
  std::vector<int> warp_order_;
  std::vector<int> place_order_;
  std::vector<Lane*> lane_order_;
  uint64_t num_blocks_ = 0;
  uint64_t blocks_left_ = 0;
  uint64_t block_ = 0;
  uint64_t block_step_ = 1;

  std::array<Lane, kMostLanes> lanes_;
  std::array<Warp, kMostLanes / warpSize> warps_;
  std::vector<Lane*> ready_;
  Lane* lane_ = nullptr;
  int alive_ = 0;
  int at_barrier_ = 0;
  int barrier_line_ = 0;
  int ayes_ = 0;
  int last_ayes_ = 0;
  bool met_ = false;  // whether any lane of this block has waited

  std::set<const void*> cooperative_;
  int at_grid_barrier_ = 0;
  bool some_block_ended_ = false;
  std::deque<ParkedBlock> parked_;    // at the barrier that is being gathered
  std::deque<ParkedBlock> released_;  // from the one before, and yet to run on

  GuardedPages shared_pages_{kMostSharedBytes};
  std::span<std::byte> dynamic_shared_;
  std::span<std::byte> static_shared_;
  std::vector<std::byte> saved_;

  Fibre host_;
  Fibre* running_ = &host_;
  std::deque<Fibre> fibres_;
  std::vector<Fibre*> idle_;
};

}  // namespace

void Run(const Kernel& kernel, Order order) { Scheduler::Get().Run(kernel, order); }
const Kernel* RunningKernel() { return Scheduler::Get().kernel(); }
void* DynamicShared() { return Scheduler::Get().dynamic_shared(); }
int LaneInWarp() { return Scheduler::Get().lane().place; }
void MeetGrid() { Scheduler::Get().MeetGrid(); }
void AllowGridBarriers(const void* kernel) { Scheduler::Get().AllowGridBarriers(kernel); }
int MeetBlock(bool vote, int line) { return Scheduler::Get().MeetBlock(vote, line); }

WarpExchange MeetWarp(uint32_t mask, uint64_t value, int source) {
  return Scheduler::Get().MeetWarp(mask, value, source % warpSize);
}

}  // namespace cudasim
