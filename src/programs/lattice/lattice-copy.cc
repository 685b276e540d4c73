#include <set>

#include "base/file-guard.h"
#include "base/text.h"
#include "base/tool.h"
#include "io/table-loop.h"
#include "lattice/lattice-codec.h"
#include "programs/lattice/lattice-tool.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Copy lattices, or some of them, as text or binary.",
    .arguments = {"lattice-rspecifier", "lattice-wspecifier"},
    .example = "lattice-copy ark:lat.1.gz ark,t:-",
};

struct CopyOptions {
  bool compact = true;
  std::string include;
  std::string exclude;
  bool ignore_missing = false;

  void Register(Options& options) {
    options.Add("write-compact", &compact, kWriteCompactHelp);
    options.Add("include", &include, "Copy only the ids in this file's first column.");
    options.Add("exclude", &exclude, "Leave out the ids in this file's first column.");
    options.Add("ignore-missing", &ignore_missing, "Succeed even if no lattice is copied.");
  }
};

void Copy(const std::string& rspecifier, const std::string& wspecifier,
          const CopyOptions& options) {
  const bool including = !options.include.empty();
  if (including && !options.exclude.empty()) throw Error("give --include or --exclude, not both.");
  std::set<std::string> listed;
  if (const std::string& list = including ? options.include : options.exclude; !list.empty()) {
    ForEachLine(list, [&](std::string_view line) { listed.emplace(SplitFirstField(line).first); });
  }
  const ReadSpecifier source = ReadSpecifier::Parse(rspecifier);
  if (!including && listed.empty() && !source.permissive) AllowReplacing(source.input);
  TableWriter writer(wspecifier);
  int64_t copied = 0;
  for (TableReader<Lattice> reader(rspecifier); reader.Next();) {
    if (listed.contains(reader.key()) != including) continue;
    writer.Write(reader.key(), LatticeInForm{reader.value(), options.compact});
    ++copied;
  }
  if (copied == 0 && !options.ignore_missing) {
    throw Error("{} has no lattice to copy. --ignore-missing allows that.", rspecifier);
  }
  writer.Commit();
  Log("{} lattices copied.", copied);
}

int Main(int argc, char** argv) {
  CopyOptions options;
  return Tool(kDoc).With(options).Run(
      argc, argv, [&](const Arguments& args) { Copy(args[0], args[1], options); });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
