#include "graph/flat-file.h"

#include <sys/stat.h>

#include <array>
#include <vector>

#include "base/error.h"
#include "base/file-guard.h"
#include "base/log.h"
#include "io/binary.h"
#include "io/checksum.h"
#include "io/input.h"
#include "io/output.h"

namespace ossicle {
namespace {

constexpr std::array<char, 12> kMagic = {'o', 's', 's', 'i', 'c', 'l',
                                         'e', '-', 'f', 'l', 'a', 't'};
constexpr uint32_t kVersion = 1;

/// The states follow this, and then the arcs.
struct Header {
  std::array<char, 12> magic = kMagic;
  uint32_t version = kVersion;
  uint32_t checksum = 0;  ///< of all that comes after it in the file
  uint32_t fst_checksum = 0;
  int64_t fst_size = 0;
  int64_t fst_modified = 0;
  uint64_t num_states = 0;
  uint64_t num_arcs = 0;
  int32_t start = 0;
  int32_t largest_input = 0;
};
static_assert(sizeof(Header) == 64 && sizeof(GraphState) == 16 && sizeof(GraphArc) == 16,
              "these are stored as they lie");

struct FileStamp {
  int64_t size;
  int64_t modified;  ///< in nanoseconds
};

/// Empty unless this is an ordinary file.
std::optional<FileStamp> StampOf(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return FileStamp{status.st_size,
                   status.st_mtim.tv_sec * int64_t{1'000'000'000} + status.st_mtim.tv_nsec};
}

uint32_t ChecksumOfFile(const std::string& path) {
  Input input(path);
  std::vector<char> chunk(size_t{1} << 16);
  uint32_t checksum = 0;
  while (const size_t size = input.stream().rdbuf()->sgetn(chunk.data(), std::ssize(chunk))) {
    checksum = Crc32(std::as_bytes(std::span(chunk).first(size)), checksum);
  }
  return checksum;
}

uint32_t ChecksumOfCopy(const Header& header, const FlatGraph& graph) {
  uint32_t checksum =
      Crc32(std::as_bytes(std::span(&header, 1)).subspan(offsetof(Header, fst_checksum)));
  checksum = Crc32(std::as_bytes(graph.states()), checksum);
  return Crc32(std::as_bytes(graph.arcs()), checksum);
}

/// Takes `count` objects from the front of `rest`, where they lie.
template <typename T>
std::span<const T> Take(std::span<const char>& rest, uint64_t count) {
  if (count > rest.size() / sizeof(T)) throw Error("it is cut short.");
  const auto* first = reinterpret_cast<const T*>(rest.data());
  rest = rest.subspan(count * sizeof(T));
  return {first, count};
}

bool IsCopyOf(const Header& header, const FileStamp& copy, const std::string& fst_path,
              const FileStamp& fst) {
  if (header.fst_size != fst.size) return false;
  // The time vouches for the FST only if the clock has ticked since. Copying a directory changes
  // the time, so then the contents decide.
  const bool untouched = header.fst_modified == fst.modified && fst.modified < copy.modified;
  return untouched || header.fst_checksum == ChecksumOfFile(fst_path);
}

/// Throws an Error that says why the copy cannot be used.
FlatGraph Map(const std::string& fst_path, const FileStamp& fst, const FileStamp& copy) {
  const SharedBytes file = Input(FlatCopyName(fst_path)).Contents();
  std::span<const char> rest = file.span();
  const Header& header = Take<Header>(rest, 1).front();
  if (header.magic != kMagic) throw Error("it is not a flat graph.");
  if (header.version != kVersion) {
    throw Error("its format is version {}, and this release knows only {}.", header.version,
                kVersion);
  }
  const std::span<const GraphState> states = Take<GraphState>(rest, header.num_states);
  const std::span<const GraphArc> arcs = Take<GraphArc>(rest, header.num_arcs);
  FlatGraph graph({file.owner(), states, arcs}, header.start, header.largest_input);
  // Reading it through also spares a network file system the search's scattered page faults.
  if (header.checksum != ChecksumOfCopy(header, graph)) throw Error("it is damaged.");
  if (!IsCopyOf(header, copy, fst_path, fst)) {
    throw Error("{} has changed since it was made.", fst_path);
  }
  return graph;
}

}  // namespace

std::string FlatCopyName(const std::string& fst_path) { return fst_path + ".flat"; }

void WriteFlatCopy(const FlatGraph& graph, const std::string& fst_path) {
  const std::optional<FileStamp> fst = StampOf(fst_path);
  if (!fst) {
    throw Error("{} is not an ordinary file, so no flat copy can lie beside it.", fst_path);
  }
  Header header = {.fst_checksum = ChecksumOfFile(fst_path),
                   .fst_size = fst->size,
                   .fst_modified = fst->modified,
                   .num_states = graph.states().size(),
                   .num_arcs = graph.arcs().size(),
                   .start = graph.start(),
                   .largest_input = graph.largest_input()};
  header.checksum = ChecksumOfCopy(header, graph);
  Output output(FlatCopyName(fst_path));
  output.CopyAccess(fst_path);
  WriteRaw(output.stream(), header);
  WriteArray(output.stream(), graph.states());
  WriteArray(output.stream(), graph.arcs());
  output.Commit();
}

std::optional<FlatGraph> MapFlatCopy(const std::string& fst_name) {
  const std::optional<FileStamp> fst = StampOf(fst_name);
  const std::optional<FileStamp> copy = StampOf(FlatCopyName(fst_name));
  if (!fst || !copy) return std::nullopt;
  ProtectInput(fst_name);
  ProtectInput(FlatCopyName(fst_name));
  try {
    FlatGraph graph = Map(fst_name, *fst, *copy);
    LogDetail("mapped {}.", FlatCopyName(fst_name));
    return graph;
  } catch (const Error& error) {
    Warn(
        "{} is not used: {} The FST is read instead, which is slower. To renew the copy, "
        "run: make-flat-graph {}",
        FlatCopyName(fst_name), error.what(), fst_name);
    return std::nullopt;
  }
}

}  // namespace ossicle
