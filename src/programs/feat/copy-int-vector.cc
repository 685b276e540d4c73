#include <istream>
#include <iterator>

#include "base/text.h"
#include "base/tool.h"
#include "io/binary.h"
#include "programs/feat/copy.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Copy vectors of integers, such as labels, between text and binary.",
    .arguments = {"rspecifier-or-file", "wspecifier-or-file"},
    .example = "copy-int-vector ark:labels.ark ark,t:-",
};

// In a file of its own, Kaldi gives a vector another form than in a table: "[ 1 2 3 ]" in text, and
// no size byte before each element in binary.

IntVector ReadLoneVector(std::istream& stream) {
  if (ReadBinaryMark(stream)) {
    const int size = ReadInt32(stream);
    if (size < 0) throw Error("a vector cannot have {} elements. The file is damaged.", size);
    return ReadArray<int>(stream, size);
  }
  const std::string text(std::istreambuf_iterator<char>(stream), {});
  const std::string_view numbers = Trim(text);
  if (!numbers.starts_with('[') || !numbers.ends_with(']')) {
    throw Error("expected integers in brackets, not \"{}\". If it is a table, put ark: before it.",
                Excerpt(numbers));
  }
  IntVector vector;
  for (const std::string_view field : SplitFields(numbers.substr(1, numbers.size() - 2))) {
    vector.push_back(Parse<int>(field, "each element"));
  }
  return vector;
}

void WriteLoneVector(std::ostream& stream, const IntVector& vector, bool binary) {
  if (binary) {
    WriteBinaryMark(stream);
    WriteInt32(stream, static_cast<int>(vector.size()));
    WriteArray<int>(stream, vector);
    return;
  }
  stream << "[ ";
  for (const int value : vector) stream << value << ' ';
  stream << "]\n";
}

void Copy(const std::string& from, const std::string& to, bool binary) {
  AllowCopyInPlace(from);
  if (AreTables(from, to)) {
    const auto same = [](IntVector& vector) { return std::move(vector); };
    return Log("{}.", MapTable<IntVector>(from, to, same).Summary());
  }
  Input input(from);
  const IntVector vector = At(input.name(), [&] { return ReadLoneVector(input.stream()); });
  input.Finish();
  Output output(to);
  WriteLoneVector(output.stream(), vector, binary);
  output.Commit();
}

int Main(int argc, char** argv) {
  bool binary = true;
  return Tool(kDoc)
      .With("binary", &binary, "Write a plain file in binary.")
      .Run(argc, argv, [&](const Arguments& args) { Copy(args[0], args[1], binary); });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
