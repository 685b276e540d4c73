#include <optional>

#include "base/tool.h"
#include "io/compressed-matrix.h"
#include "programs/feat/copy.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Copy features between text, binary and compressed forms.",
    .arguments = {"feats-rspecifier-or-file", "feats-wspecifier-or-file"},
    .example = "copy-feats --compress=true ark:raw.ark ark,scp:feats.ark,feats.scp",
    .details =
        "Compression methods:\n"
        "  1  method 2 for more than 8 frames, else method 3\n"
        "  2  one byte, scaled by each column's quartiles\n"
        "  3  two bytes, between the least and greatest value\n"
        "  4  two bytes, exact for integers from -32768 to 32767\n"
        "  5  one byte, between the least and greatest value\n"
        "  6  one byte, exact for integers from 0 to 255\n"
        "  7  one byte, from 0 to 1",
};

int Main(int argc, char** argv) {
  bool binary = true;
  bool compress = false;
  int method = 1;
  std::string num_frames;
  Tool tool(kDoc);
  tool.With("binary", &binary, "Write a plain file in binary.")
      .With("compress", &compress, "Store values in fewer bits, with some loss.")
      .With("compression-method", &method, "How to compress; see above.")
      .With("write-num-frames", &num_frames, "Table to write each utterance's frame count to.");
  tool.options().AddRefused("htk-in", "false", "convert HTK files with Kaldi's copy-feats.");
  tool.options().AddRefused("sphinx-in", "false", "convert Sphinx files with Kaldi's copy-feats.");

  return tool.Run(argc, argv, [&](const Arguments& args) {
    RequireInRange("--compression-method", method, 1, 7);
    if (!compress) AllowCopyInPlace(args[0]);
    std::optional<TableWriter> lengths;
    if (!num_frames.empty()) {
      if (!IsTableSpecifier(args[0])) throw Error("--write-num-frames needs a table to copy.");
      lengths.emplace(num_frames);
    }
    const auto copy_as = [&](auto encode) {
      return CopyTableOrObject<Matrix>(args[0], args[1], binary,
                                       [&](const std::string& key, Matrix& feats) {
                                         if (lengths) lengths->Write(key, feats.rows());
                                         return encode(feats);
                                       });
    };
    const auto compressed = [&](Matrix& feats) {
      return Compressed{feats, static_cast<Compression>(method)};
    };
    const auto plain = [](Matrix& feats) { return std::move(feats); };
    Tally tally = compress ? copy_as(compressed) : copy_as(plain);
    if (lengths) lengths->Commit();
    return tally;
  });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
