#include "fuzz/target.h"
#include "io/compressed-matrix.h"
#include "io/npy-matrix.h"
#include "io/table-reader.h"
#include "lattice/confidence.h"
#include "lattice/determinize.h"
#include "lattice/lattice-codec.h"
#include "lattice/paths.h"

namespace ossicle::fuzz {
namespace {

/// Bytes are compared, since a NaN equals nothing.
template <typename T>
void RequireRoundTrip(const T& value) {
  for (const bool binary : {true, false}) {
    const std::string bytes = Encode(value, binary);
    Require(Encode(Decode<T>(bytes), binary) == bytes, "a value reads back as it was written");
  }
}

void Use(const Matrix& matrix) {
  RequireRoundTrip(matrix);
  for (const Compression method : {Compression::kSpeechFeature, Compression::kTwoByte,
                                   Compression::kOneByte, Compression::kOneByteZeroToOne}) {
    const auto lossy = Decode<Matrix>(Encode(Compressed{matrix, method}, /*binary=*/true));
    Require(lossy.values().size() == matrix.values().size(), "compression keeps the size");
  }
}

template <typename T>
void Use(const T& value) {
  RequireRoundTrip(value);
}

/// Whether the whole archive is one of T.
template <typename T>
bool ReadsAs(const std::string& path) {
  try {
    for (TableReader<T> table("ark:" + path); table.Next();) Use(table.value());
    return true;
  } catch (const Error&) {
    return false;
  }
}

template <typename... Types>
int CountReadings(const std::string& path) {
  return (int{ReadsAs<Types>(path)} + ...);
}

}  // namespace

void Archive(std::string_view bytes) {
  const int readings = CountReadings<Matrix, DoubleMatrix, std::vector<float>, IntVector, int,
                                     float, std::string, Words>(Scratch().Write("input", bytes));
  if (readings == 0) throw Error("it is an archive of no type.");
}

// The entries are never opened: they could name any file or command.
void Script(std::string_view bytes) {
  const Matrix matrix(9, 5);
  for (TableCursor script("scp:" + Scratch().Write("input", bytes)); script.Next();) {
    const Location& location = script.location();
    const std::optional<FileOffset> place = FileOffset::Parse(location.input);
    Require(!place || place->offset >= 0, "an offset is not negative");
    if (location.range.empty()) continue;
    const Matrix part = Codec<Matrix>::Range(matrix, location.range);
    const MatrixShape shape = MatrixShape{matrix.rows(), matrix.cols()}.Within(location.range);
    Require(part.rows() == shape.rows && part.cols() == shape.cols, "a range has one shape");
  }
}

void Npy(std::string_view bytes) {
  std::istringstream stream{std::string(bytes)};
  if (!AtNpyFile(stream)) throw Error("it is not a NumPy file.");
  RequireRoundTrip(ReadNpyMatrix(stream));
}

void Lattices(std::string_view bytes) {
  for (TableReader<Lattice> table("ark:" + Scratch().Write("input", bytes)); table.Next();) {
    const Lattice& lattice = table.value();
    for (const bool binary : {true, false}) {
      for (const bool compact : {true, false}) {
        const auto copy = Decode<Lattice>(Encode(LatticeInForm{lattice, compact}, binary));
        Require(copy.empty() == lattice.empty(), "a lattice keeps its paths");
      }
    }
    if (lattice.empty()) continue;
    const LatticePath best = ShortestPath(lattice, {});
    Require(!ShortestPaths(lattice, {}, 3).empty(), "a lattice has a path");
    Require(!Prune(lattice, {}, 1).empty(), "pruning keeps the best path");
    const Lattice determinized = Determinize(lattice, 1, {.max_mem = 1'000'000}).lattice;
    Require(!determinized.empty() && IsDeterministic(determinized), "determinising works");
    WordConfidences(lattice, {}, best.Words(), {});
  }
}

}  // namespace ossicle::fuzz
