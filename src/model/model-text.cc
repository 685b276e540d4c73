#include "model/model-text.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ostream>

#include "base/text.h"
#include "io/safetensors.h"

namespace ossicle {
namespace {

constexpr size_t kNumbersPerLine = 8;

/// Takes the body of the section that has this heading.
void TakeSection(std::span<const std::string_view> heading, std::string_view& text,
                 ModelFile& file) {
  const std::string name(heading[0]);
  RequireUtf8(name);
  std::vector<int64_t> shape;
  for (const std::string_view size : heading.subspan(2)) {
    shape.push_back(Parse<int64_t>(size, "each size"));
  }
  const int64_t count = CheckedNumElements(shape);
  if (heading[1] == "numbers") return file.AddTensor({name, shape, TakeNumbers(text, count)});

  if (!file.Text(name).empty()) throw Error("there are two sections of this name. Keep one.");
  std::string lines;
  for (int64_t i = 0; i < count && !text.empty(); ++i) (lines += TakeLine(text)) += '\n';
  file.AddText(name, lines);
}

}  // namespace

UnverifiedModelFile ParseModelText(std::string_view text) {
  const char* const start = text.data();
  RequireModelVersion(Trim(TakeLine(text).substr(kModelTextMagic.size())));
  ModelFile file;
  while (!text.empty()) {
    const std::string_view line = TakeLine(text);
    const std::vector<std::string_view> fields = SplitFields(line);
    if (fields.empty()) continue;
    try {
      if (fields.size() == 2 && fields[0] == "checksum") {
        if (!Trim(text).empty()) throw Error("the checksum must be the last line.");
        return {std::move(file), std::string(fields[1])};
      }
      if (fields.size() < 2 || (fields[1] != "lines" && fields[1] != "numbers")) {
        throw Error("this is not a heading. Is the count in the heading before it right?");
      }
      TakeSection(fields, text, file);
    } catch (const Error& error) {
      throw Error("line {}, \"{}\": {}", 1 + std::count(start, line.data(), '\n'),
                  Excerpt(Trim(line)), error.what());
    }
  }
  throw Error("the file is cut short, since no checksum ends it. Copy it again.");
}

void WriteModelText(const ModelFile& file, std::ostream& stream) {
  stream << kModelTextMagic << ModelFile::kVersion << '\n';
  for (const auto& [key, text] : file.texts()) {
    stream << fmt::format("{} lines {}\n{}", key, std::ranges::count(text, '\n'), text);
  }
  for (const auto& [name, shape, values] : file.tensors()) {
    stream << fmt::format("{} numbers {}\n", name, fmt::join(shape, " "));
    for (size_t i = 0; i < values.size(); i += kNumbersPerLine) {
      const auto line = values.span().subspan(i, std::min(kNumbersPerLine, values.size() - i));
      stream << fmt::format("{}\n", fmt::join(line, " "));
    }
  }
  stream << "checksum " << file.Checksum() << '\n';
}

std::string_view TakeLine(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return line;
}

std::vector<float> TakeNumbers(std::string_view& text, size_t count) {
  std::vector<float> values;
  while (values.size() < count && !text.empty()) {
    for (const std::string_view field : SplitFields(TakeLine(text))) {
      values.push_back(Parse<float>(field, "each value"));
    }
  }
  if (values.size() != count) throw Error("a section has {} values, not {}.", values.size(), count);
  return values;
}

}  // namespace ossicle
