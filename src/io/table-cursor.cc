#include "io/table-cursor.h"

#include "base/file-guard.h"
#include "base/text.h"

namespace ossicle {
namespace {

constexpr size_t kLongestKey = 4096;

/// Reads up to ASCII white space, which stays in `source`, or through any other. Empty if there was
/// only the latter.
std::string ReadKey(std::streambuf& source) {
  std::string key;
  size_t character = 0;  // Where the last one begins.
  while (source.sgetc() != EOF && !IsSpace(source.sgetc())) {
    if (key.size() == kLongestKey) {
      throw Error("\"{}\" cannot be an id: it has over {} bytes. Is this an archive?", Excerpt(key),
                  kLongestKey);
    }
    const int byte = source.sbumpc();
    if ((byte & 0xC0) != 0x80) character = key.size();
    key.push_back(static_cast<char>(byte));
    if (LeadingSpace(std::string_view(key).substr(character)) > 0) return key.erase(character);
  }
  return key;
}

}  // namespace

Location Location::Parse(std::string_view text) {
  const size_t open = text.rfind('[');
  if (text.ends_with(']') && open != std::string_view::npos) {
    const std::string_view range = text.substr(open + 1, text.size() - open - 2);
    if (range.find(':') != std::string_view::npos) {
      return {std::string(text.substr(0, open)), std::string(range)};
    }
  }
  return {std::string(text), ""};
}

std::istream& LocationOpener::Open(const std::string& input) {
  const std::optional<FileOffset> place = FileOffset::Parse(input);
  if (place && place->path == archive_) {
    input_->Seek(place->offset);
  } else {
    archive_.clear();
    input_ = std::make_unique<Input>(input);
    if (place) archive_ = place->path;
  }
  return input_->stream();
}

TableCursor::TableCursor(const std::string& rspecifier)
    : specifier_(ReadSpecifier::Parse(rspecifier)),
      input_(specifier_.input),
      lines_(input_.stream(), input_.name()) {}

bool TableCursor::Next() { return specifier_.is_script ? NextInScript() : NextInArchive(); }

bool TableCursor::NextInScript() {
  if (!lines_.Next()) return false;
  const auto [key, rest] = SplitFirstField(lines_.line());
  if (rest.empty()) {
    throw Error("{}: expected an id and then a file or command, not \"{}\".", lines_.Place(),
                Excerpt(key));
  }
  key_ = key;
  const std::optional<FileOffset> previous = FileOffset::Parse(location_.input);
  location_ = Location::Parse(rest);
  // An archive must be kept though none of its entries may be read.
  const std::optional<FileOffset> place = FileOffset::Parse(location_.input);
  if (place && !(previous && previous->path == place->path)) ProtectInput(place->path);
  return true;
}

bool TableCursor::NextInArchive() {
  std::streambuf& source = *input_.stream().rdbuf();
  do {
    while (IsSpace(source.sgetc())) {
      const int c = source.sbumpc();
      if (c == '\n' || (c == '\r' && source.sgetc() != '\n')) ++archive_line_;
    }
    if (source.sgetc() == EOF) return false;

    key_ = At(input_.name(), [&] { return ReadKey(source); });
  } while (key_.empty());

  try {
    RequireUtf8(key_);
  } catch (const Error& error) {
    if (binary_)
      throw Error("{} is damaged: \"{}\" cannot be an id.", input_.name(), Excerpt(key_));
    throw Error("{}:{}: {}", input_.name(), archive_line_, error.what());
  }
  if (source.sgetc() == ' ' || source.sgetc() == '\t') source.sbumpc();
  binary_ |= source.sgetc() == '\0';
  if (binary_ && source.sgetc() == EOF) {
    throw Error("{}: the data ends early. The file was cut short.", Place(false));
  }
  return true;
}

std::string TableCursor::Place(bool values_are_lines) const {
  if (specifier_.is_script) return fmt::format("{}: {}", lines_.Place(), key_);
  if (values_are_lines && !binary_)
    return fmt::format("{}:{}: {}", input_.name(), archive_line_, key_);
  return fmt::format("{}: {}", input_.name(), key_);
}

}  // namespace ossicle
