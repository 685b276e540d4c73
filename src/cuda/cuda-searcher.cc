#include "cuda/cuda-searcher.h"

#include <algorithm>
#include <bit>
#include <deque>
#include <new>
#include <tuple>

#include "cuda/card.h"
#include "cuda/memory.h"
#include "cuda/search-kernel.h"
#include "cuda/stream.h"

namespace ossicle::cuda {
namespace {

int SlotBits(int max_tokens) {
  const unsigned slots = std::max(2 * max_tokens, max_tokens + kSearchThreads + 1);
  return static_cast<int>(std::bit_width(slots - 1));
}

/// What one place in a batch keeps on the GPU, for one utterance after another.
class SearchMemory {
 public:
  UtteranceSearch Begin(const Stream& stream, const SearchGraph& graph) {
    const size_t num_slots = size_t{1} << graph.slot_bits;
    const size_t count = graph.rules.max_tokens;
    UtteranceSearch search;
    std::tie(search.slots, search.tokens, search.new_tokens, search.frontier, search.new_frontier) =
        tokens_.Partition<Slot, Token, Token, Token, Token>(num_slots, count, count, count, count);
    stream.Fill(search.slots, 0xFF, num_slots * sizeof(Slot));
    AllocateBackpointers(search, 4 * count);
    return search;
  }

  void DoubleBackpointers(const Stream& stream, UtteranceSearch& search) {
    // The kernel counts on beyond the end before it stops, and that count must not wrap round.
    if (search.max_backpointers > (1U << 30)) throw std::bad_alloc();
    const std::unique_ptr<Workspace> old_memory =
        std::exchange(backpointers_, std::make_unique<Workspace>());
    const Backpointer* old_backpointers = search.backpointers;
    AllocateBackpointers(search, 2 * size_t{search.max_backpointers});
    stream.Copy(old_backpointers, search.backpointers,
                search.num_backpointers * sizeof(Backpointer), cudaMemcpyDeviceToDevice);
  }

 private:
  void AllocateBackpointers(UtteranceSearch& search, size_t count) {
    std::tie(search.backpointers, search.new_backpointers, search.new_indices) =
        backpointers_->Partition<Backpointer, Backpointer, uint32_t>(count, count, count);
    search.max_backpointers = count;
  }

  Workspace tokens_;
  std::unique_ptr<Workspace> backpointers_ = std::make_unique<Workspace>();
};

// The host has nothing to do while a kernel runs, so its copies need no pinned memory.
class CudaSearcher final : public GraphSearcher {
 public:
  CudaSearcher(int index, std::span<const GraphState> states, std::span<const GraphArc> arcs,
               const GraphSearchRules& rules)
      : index_(index) {
    Card::At(index).RequireKernels(stream_);
    graph_ = {.states = Upload(states, states_.Reserve(states.size())),
              .arcs = Upload(arcs, arcs_.Reserve(arcs.size())),
              .rules = rules,
              .slot_bits = SlotBits(rules.max_tokens)};
    stream_.Synchronize();
  }

  ~CudaSearcher() override { Ignore(cudaSetDevice(index_)); }

  std::vector<SearchedPath> Search(std::span<const std::vector<float>> input_costs) override {
    // The choice of GPU is a thread's own. Any other thread would open a context on GPU 0.
    Check(cudaSetDevice(index_), "cudaSetDevice");
    std::vector<UtteranceSearch> searches = Begin(input_costs);
    UtteranceSearch* on_device = searches_.Reserve(searches.size());
    while (std::ranges::count(searches, UtteranceSearch::kRunning, &UtteranceSearch::status) > 0) {
      Upload<UtteranceSearch>(searches, on_device);
      AdvanceSearches(stream_, graph_, on_device, static_cast<int>(searches.size()));
      Download<UtteranceSearch>(on_device, searches);
      for (size_t i = 0; i < searches.size(); ++i) {
        if (searches[i].status != UtteranceSearch::kNeedsMoreBackpointers) continue;
        memories_[i].DoubleBackpointers(stream_, searches[i]);
        searches[i].status = UtteranceSearch::kRunning;
      }
    }
    std::vector<SearchedPath> paths;
    paths.reserve(searches.size());
    for (const UtteranceSearch& search : searches) paths.push_back(PathOf(search));
    return paths;
  }

 private:
  std::vector<UtteranceSearch> Begin(std::span<const std::vector<float>> input_costs) {
    size_t num_costs = 0;
    for (const std::vector<float>& costs : input_costs) num_costs += costs.size();
    float* next_costs = costs_.Reserve(num_costs, /*spare=*/num_costs / 4);
    if (memories_.size() < input_costs.size()) memories_.resize(input_costs.size());

    std::vector<UtteranceSearch> searches;
    for (const std::vector<float>& costs : input_costs) {
      UtteranceSearch search = memories_[searches.size()].Begin(stream_, graph_);
      search.input_costs = Upload<float>(costs, next_costs);
      search.num_frames = static_cast<int>(costs.size() / graph_.rules.num_inputs);
      searches.push_back(search);
      next_costs += costs.size();
    }
    return searches;
  }

  SearchedPath PathOf(const UtteranceSearch& search) const {
    SearchedPath path = {.found = search.status != UtteranceSearch::kNoPath,
                         .reached_final = search.status == UtteranceSearch::kFinal,
                         .cost = search.cost,
                         .arcs = {},
                         .narrowed_frames = search.narrowed_frames};
    if (!path.found) return path;
    std::vector<Backpointer> backpointers(search.num_backpointers);
    Download<Backpointer>(search.backpointers, backpointers);
    for (uint32_t backpointer = search.best_path; backpointer != 0;
         backpointer = backpointers[backpointer].previous) {
      path.arcs.push_back(backpointers[backpointer].arc);
    }
    std::ranges::reverse(path.arcs);
    return path;
  }

  template <typename T>
  const T* Upload(std::span<const T> source, T* destination) const {
    stream_.Copy(source.data(), destination, source.size_bytes(), cudaMemcpyHostToDevice);
    return destination;
  }

  template <typename T>
  void Download(const T* source, std::span<T> destination) const {
    stream_.Copy(source, destination.data(), destination.size_bytes(), cudaMemcpyDeviceToHost);
    stream_.Synchronize();
  }

  int index_;
  Stream stream_;
  DeviceArray<GraphState> states_;
  DeviceArray<GraphArc> arcs_;
  SearchGraph graph_ = {};
  DeviceArray<float> costs_;
  DeviceArray<UtteranceSearch> searches_;
  std::deque<SearchMemory> memories_;
};

}  // namespace

std::unique_ptr<GraphSearcher> NewCudaSearcher(int index, std::span<const GraphState> states,
                                               std::span<const GraphArc> arcs,
                                               const GraphSearchRules& rules) {
  Check(cudaSetDevice(index), "cudaSetDevice");
  return std::make_unique<CudaSearcher>(index, states, arcs, rules);
}

}  // namespace ossicle::cuda
