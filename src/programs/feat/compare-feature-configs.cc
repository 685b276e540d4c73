#include "base/tool.h"
#include "feat/feature-config.h"
#include "io/input.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Check that two feats.conf files describe the same features.",
    .arguments = {"feats-conf", "other-feats-conf"},
    .example = "compare-feature-configs data/train/feats.conf data/test/feats.conf",
    .details =
        "It fails, and names the settings, if they do not. Order, spelling and defaults that are\n"
        "written out do not count, nor do --dither, --seed, --channel, --min-duration,\n"
        "--allow-downsample and --allow-upsample.",
};

int Main(int argc, char** argv) {
  return Tool(kDoc).Run(argc, argv, [](const Arguments& args) {
    RequireSameFeatures(ReadAll(args[0]), args[0], ReadAll(args[1]), args[1]);
  });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
