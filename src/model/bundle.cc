#include "model/bundle.h"

#include <zlib.h>

#include <algorithm>
#include <iterator>
#include <sstream>

#include "base/text.h"
#include "io/input.h"
#include "io/output.h"

namespace ossicle {
namespace {

constexpr std::string_view kMagic = "ossicle-model ";
constexpr int kVersion = 1;
constexpr std::string_view kChecksumLabel = "\nchecksum ";
constexpr size_t kNumbersPerLine = 8;
constexpr std::string_view kCutShort =
    "the file is cut short. Copy it again, or use an earlier checkpoint.";

uint32_t ChecksumOf(std::string_view bytes, uint32_t so_far = 0) {
  return Checksum(std::as_bytes(std::span(bytes)), so_far);
}

std::string_view TakeLine(std::string_view& bytes) {
  const std::string_view line = bytes.substr(0, bytes.find('\n'));
  bytes.remove_prefix(std::min(bytes.size(), line.size() + 1));
  return line;
}

std::string_view TakeBytes(std::string_view& bytes, size_t count, size_t size) {
  if (count > bytes.size() / size) throw Error("a section is longer than the file.");
  const std::string_view taken = bytes.substr(0, count * size);
  bytes.remove_prefix(taken.size());
  return taken;
}

std::vector<float> TakeNumbers(std::string_view& bytes, size_t count) {
  std::vector<float> values;
  while (values.size() < count && !bytes.empty()) {
    for (const std::string_view field : SplitFields(TakeLine(bytes))) {
      values.push_back(Parse<float>(field, "each value"));
    }
  }
  if (values.size() != count) throw Error("a section has {} values, not {}.", values.size(), count);
  return values;
}

std::string FormatNumbers(std::span<const float> values) {
  std::string text;
  for (size_t i = 0; i < values.size(); ++i) {
    const char* separator = i == 0 ? "" : i % kNumbersPerLine == 0 ? "\n" : " ";
    fmt::format_to(std::back_inserter(text), "{}{}", separator, values[i]);
  }
  return text;
}

/// Checks the first and last lines, and returns what lies between them.
std::string_view Unwrap(std::string_view bytes) {
  if (kMagic.starts_with(bytes)) throw Error("{}", kCutShort);
  if (!bytes.starts_with(kMagic)) {
    throw Error("this is not a model: it begins \"{}\". Is this the right file?",
                Excerpt(bytes.substr(0, kMagic.size())));
  }
  std::string_view body = bytes.substr(kMagic.size());
  const int version = Parse<int>(Trim(TakeLine(body)), "the format version");
  if (version < 1 || version > kVersion) {
    throw Error("its format is version {}, and this program reads up to {}. Update Ossicle.",
                version, kVersion);
  }
  const size_t label = body.rfind(kChecksumLabel);
  if (label == std::string_view::npos) throw Error("{}", kCutShort);
  const std::string_view stated = Trim(body.substr(label + kChecksumLabel.size()));
  body = body.substr(0, label + 1);
  const std::string_view covered(bytes.data(), body.data() + body.size());
  if (stated != "none" && stated != fmt::format("{:08x}", ChecksumOf(covered))) {
    throw Error(
        "the checksum is wrong, so the file is damaged. Copy it again, or use an earlier "
        "checkpoint. If you edited it, make its last line \"checksum none\".");
  }
  return body;
}

}  // namespace

uint32_t Checksum(std::span<const std::byte> bytes, uint32_t so_far) {
  if (bytes.empty()) return so_far;  // zlib takes a null pointer as a request to start again.
  return crc32_z(so_far, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

Bundle Bundle::Read(const std::string& name) {
  Input input(name);
  return At(input.name(), [&] { return Read(input.stream()); });
}

Bundle Bundle::Read(std::istream& stream) {
  std::string bytes;
  std::vector<char> chunk(1 << 16);
  while (const std::streamsize count = stream.rdbuf()->sgetn(chunk.data(), std::ssize(chunk))) {
    bytes.append(chunk.data(), count);
    if (!bytes.starts_with(kMagic)) break;  // It could be an archive of any size.
  }
  return FromBytes(bytes);
}

Bundle Bundle::FromBytes(std::string_view bytes) { return Parse(Unwrap(bytes)); }

Bundle Bundle::Parse(std::string_view bytes) {
  Bundle bundle;
  while (!bytes.empty()) {
    const std::string_view heading = TakeLine(bytes);
    const std::vector<std::string_view> fields = SplitFields(heading);
    if (fields.empty()) continue;
    const std::optional<size_t> count = TryParse<size_t>(fields.back());
    if (fields.size() != 3 || !count) throw Error("\"{}\" is not a heading.", Excerpt(heading));

    Section& section = bundle.sections_.emplace_back();
    section.name = fields[0];
    if (fields[1] == "lines") {
      for (size_t i = 0; i < *count && !bytes.empty(); ++i)
        (section.text += TakeLine(bytes)) += '\n';
    } else if (fields[1] == "numbers") {
      section.values = TakeNumbers(bytes, *count);
    } else if (fields[1] == "float32") {
      const std::string_view raw = TakeBytes(bytes, *count, sizeof(float));
      section.values.resize(*count);
      std::copy(raw.begin(), raw.end(), reinterpret_cast<char*>(section.values.data()));
    } else {
      throw Error("the section \"{}\" is of an unknown kind.", Excerpt(heading));
    }
  }
  return bundle;
}

void Bundle::Write(const std::string& name, bool binary) const {
  Output output(name);
  Serialize(output.stream(), binary);
  output.Commit(Output::Durability::kSurvivesPowerCut);
}

std::string Bundle::ToBytes() const {
  std::ostringstream stream;
  Serialize(stream, /*binary=*/true);
  return std::move(stream).str();
}

void Bundle::Serialize(std::ostream& stream, bool binary) const {
  uint32_t checksum = 0;
  const auto put = [&](std::string_view bytes) {
    checksum = ChecksumOf(bytes, checksum);
    stream << bytes;
  };
  put(fmt::format("{}{}\n", kMagic, kVersion));
  for (const auto& [section, text, values] : sections_) {
    if (values.empty()) {
      put(fmt::format("{} lines {}\n{}", section, std::ranges::count(text, '\n'), text));
      continue;
    }
    put(fmt::format("{} {} {}\n", section, binary ? "float32" : "numbers", values.size()));
    if (binary) {
      put({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)});
    } else {
      put(FormatNumbers(values));
    }
    put("\n");
  }
  stream << fmt::format("{}{:08x}\n", kChecksumLabel.substr(1), checksum);
}

void Bundle::AddText(std::string section, std::string text) {
  if (text.empty()) return;
  if (!text.ends_with('\n')) text += '\n';
  sections_.push_back({std::move(section), std::move(text), {}});
}

void Bundle::AddFloats(std::string section, std::vector<float> values) {
  if (!values.empty()) sections_.push_back({std::move(section), "", std::move(values)});
}

const Bundle::Section* Bundle::Find(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &Section::name);
  return found == sections_.end() ? nullptr : &*found;
}

std::string_view Bundle::Text(std::string_view section) const {
  const Section* found = Find(section);
  return found != nullptr ? found->text : std::string_view();
}

std::span<const float> Bundle::Floats(std::string_view section) const {
  const Section* found = Find(section);
  return found != nullptr ? found->values : std::span<const float>();
}

}  // namespace ossicle
