#include "graph/fst-file.h"

#include <fst/fst.h>

#include <algorithm>
#include <sstream>

#include "base/text.h"
#include "io/binary.h"
#include "io/output.h"
#include "lang/symbol-table.h"

namespace ossicle {
namespace {

static_assert(sizeof(GraphArc) == sizeof(fst::StdArc), "arcs are read and written as they lie");

constexpr int kFirstMagicByte = 0xD6;
constexpr int32_t kSymbolTableMagic = 2125658996;
constexpr int kVectorVersion = 2;
constexpr int kAlignedConstVersion = 1;
constexpr size_t kConstAlignment = 16;

struct ConstState {
  float final_cost;
  uint32_t first_arc;
  uint32_t num_arcs;
  uint32_t num_input_epsilons;
  uint32_t num_output_epsilons;
};

[[noreturn]] void ThrowDamaged() {
  throw Error("this FST is damaged or cut short. Build it again.");
}

/// Returns the table's size in bytes. OpenFst's own reader leaks when the stream throws.
size_t SkipSymbolTable(std::istream& stream) {
  const auto skip_string = [&] {
    return sizeof(uint32_t) + ReadArray<char>(stream, ReadRaw<uint32_t>(stream)).size();
  };
  if (ReadRaw<int32_t>(stream) != kSymbolTableMagic) ThrowDamaged();
  size_t size = sizeof(int32_t) + skip_string() + 2 * sizeof(int64_t);
  ReadRaw<int64_t>(stream);  // The next free key.
  for (auto left = ReadRaw<int64_t>(stream); left > 0; --left) {
    size += skip_string() + sizeof(int64_t);
    ReadRaw<int64_t>(stream);
  }
  return size;
}

/// Reads the header and any symbol tables, and returns their size, which a pipe cannot tell.
size_t ReadPreamble(std::istream& stream, fst::FstHeader& header) {
  if (stream.peek() != kFirstMagicByte) {
    throw Error(
        "this is not a binary OpenFst file. Give a graph such as the TLG.fst of "
        "utils/mkgraph_ctc.sh; fstcompile converts one in text form.");
  }
  // Left to itself, OpenFst reads on past the end of a damaged file.
  stream.exceptions(std::ios::badbit | std::ios::failbit);
  std::ostringstream copy;
  try {
    if (!header.Read(stream, "the graph")) ThrowDamaged();
    header.Write(copy, "");
  } catch (const std::ios::failure&) {
    ThrowDamaged();
  }
  stream.exceptions(std::ios::badbit);
  size_t size = copy.view().size();
  for (const auto flag : {fst::FstHeader::HAS_ISYMBOLS, fst::FstHeader::HAS_OSYMBOLS}) {
    if ((header.GetFlags() & flag) != 0) size += SkipSymbolTable(stream);
  }
  return size;
}

void ReadVectorStates(std::istream& stream, const fst::FstHeader& header, FlatGraph& graph) {
  // A writer that cannot seek back may leave the number of states open.
  const bool counted = header.NumStates() != fst::kNoStateId;
  while (counted ? graph.num_states() < header.NumStates() : stream.peek() != EOF) {
    const int state = graph.AddState(ReadRaw<float>(stream));
    graph.SetArcs(state, ReadArray<GraphArc>(stream, ReadRaw<uint64_t>(stream)));
  }
}

void ReadConstStates(std::istream& stream, const fst::FstHeader& header, size_t preamble_size,
                     FlatGraph& graph) {
  const bool aligned = header.Version() == kAlignedConstVersion ||
                       (header.GetFlags() & fst::FstHeader::IS_ALIGNED) != 0;
  const auto skip_padding_after = [&](size_t size) {
    if (aligned) ReadArray<char>(stream, -size % kConstAlignment);
  };
  skip_padding_after(preamble_size);
  const std::vector<ConstState> states = ReadArray<ConstState>(stream, header.NumStates());
  skip_padding_after(states.size() * sizeof(ConstState));
  for (const ConstState& state : states) {
    if (state.first_arc != graph.num_arcs()) ThrowDamaged();
    graph.SetArcs(graph.AddState(state.final_cost), ReadArray<GraphArc>(stream, state.num_arcs));
  }
}

void WritePreamble(const FlatGraph& graph, ArcOrder order, const SymbolTable* symbols,
                   std::ostream& stream) {
  fst::FstHeader header;
  header.SetFstType("vector");
  header.SetArcType(fst::StdArc::Type());
  header.SetVersion(kVectorVersion);
  header.SetFlags(symbols ? fst::FstHeader::HAS_ISYMBOLS | fst::FstHeader::HAS_OSYMBOLS : 0);
  header.SetProperties(fst::kExpanded | fst::kMutable |
                       (order == ArcOrder::kByInput ? fst::kILabelSorted : 0) |
                       (order == ArcOrder::kByOutput ? fst::kOLabelSorted : 0));
  header.SetStart(graph.start());
  header.SetNumStates(graph.num_states());
  header.SetNumArcs(static_cast<int64_t>(graph.num_arcs()));
  header.Write(stream, "the graph");
  if (!symbols) return;
  fst::SymbolTable table;
  for (const int id : symbols->Ids()) table.AddSymbol(symbols->Symbol(id), id);
  table.Write(stream);
  table.Write(stream);
}

}  // namespace

FlatGraph ReadFst(std::istream& stream) {
  fst::FstHeader header;
  const size_t preamble_size = ReadPreamble(stream, header);
  if (header.ArcType() != fst::StdArc::Type()) {
    throw Error(
        "this FST has arcs of the type \"{}\", not \"standard\". Convert it with "
        "`fstmap --map_type=to_std`.",
        Excerpt(header.ArcType()));
  }
  FlatGraph graph;
  graph.SetStart(static_cast<int>(header.Start()));
  if (header.FstType() == "vector") {
    ReadVectorStates(stream, header, graph);
  } else if (header.FstType() == "const") {
    ReadConstStates(stream, header, preamble_size, graph);
  } else {
    throw Error(
        "this FST has the type \"{}\", not \"vector\" or \"const\". Convert it with "
        "`fstconvert --fst_type=vector`.",
        Excerpt(header.FstType()));
  }
  return graph;
}

void WriteFst(const FlatGraph& graph, const std::string& name, ArcOrder order,
              const SymbolTable* symbols) {
  Output output(name);
  WritePreamble(graph, order, symbols, output.stream());
  const auto label = order == ArcOrder::kByInput ? &GraphArc::input : &GraphArc::output;
  const auto by_label = [&](const GraphArc& a, const GraphArc& b) { return a.*label < b.*label; };
  std::vector<GraphArc> arcs;
  for (int state = 0; state < graph.num_states(); ++state) {
    arcs.assign(graph.Arcs(state).begin(), graph.Arcs(state).end());
    if (order != ArcOrder::kAny) std::stable_sort(arcs.begin(), arcs.end(), by_label);
    WriteRaw(output.stream(), graph.FinalCost(state));
    WriteRaw<uint64_t>(output.stream(), arcs.size());
    WriteArray<GraphArc>(output.stream(), arcs);
  }
  output.Commit();
}

}  // namespace ossicle
