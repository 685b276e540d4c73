#include <cstdio>

#include "base/tool.h"
#include "gpu/gpu-chooser.h"
#include "gpu/plugin-loader.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "List the GPUs, and say which one a program started here would take, and why.",
    .example = "device-info",
    .details = "It takes no lock and no memory on any GPU. It fails if no GPU could be taken.",
};

void PrintGpu(const GpuInfo& gpu, const std::string& state) {
  fmt::print("GPU {}: {}, compute capability {}.{}, {:.1f} GiB{}\n  {}: {}\n", gpu.index, gpu.name,
             gpu.major, gpu.minor, gpu.memory / 0x1p30, gpu.exclusive ? ", exclusive mode" : "",
             gpu.uuid, state);
}

void Describe(const GpuPlugin& plugin, const GpuChooser& chooser) {
  fmt::print("{}\n", plugin.Description());
  const GpuAssignment& assignment = chooser.assignment();
  for (const GpuInfo& gpu : assignment.gpus) {
    const std::string occupant = chooser.Occupant(gpu);
    PrintGpu(gpu, occupant.empty() ? "free" : occupant);
  }
  for (const GpuInfo& gpu : assignment.others) {
    PrintGpu(gpu, fmt::format("not assigned to this job by {}", assignment.scheduler));
  }
  std::fflush(stdout);
  const ChosenGpu chosen = chooser.Predict();
  fmt::print("A program would take GPU {}, since {}.\n", chosen.info.index, chosen.reason);
}

void ListFree(const GpuChooser& chooser) {
  std::string list;
  for (const GpuInfo& gpu : chooser.assignment().gpus) {
    if (chooser.CouldTake(gpu)) list += gpu.uuid + "\n";
  }
  // This throws the reasons, unless a GPU came free just now.
  if (list.empty()) list = chooser.Predict().info.uuid + "\n";
  fmt::print("{}", list);
}

int Main(int argc, char** argv) {
  bool list_free = false;
  bool share_gpu = false;
  return Tool(kDoc)
      .With("list-free", &list_free, "Print only the UUID of each GPU that could be taken now.")
      .With("share-gpu", &share_gpu, "Answer for a program that has this option.")
      .Run(argc, argv, [&](const Arguments&) {
        const GpuPlugin& plugin = LoadGpuPlugin();
        const GpuChooser chooser(plugin, share_gpu, /*local_rank=*/std::nullopt);
        list_free ? ListFree(chooser) : Describe(plugin, chooser);
      });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
