#include "base/text.h"

#include <unicode/brkiter.h>
#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>

#include "base/icu.h"

namespace ossicle {
namespace {

/// The length of the one white-space character that starts `text`, or 0.
size_t SpaceLength(std::string_view text) {
  if (text.empty()) return 0;
  if (static_cast<unsigned char>(text[0]) < 0x80) return IsSpace(text[0]) ? 1 : 0;
  const CodePoint first = FirstCodePoint(text);
  return first.value >= 0 && u_isUWhiteSpace(first.value) ? first.length : 0;
}

/// Whether `letter` is a consonant that a virama ties to the one before. Versions of Unicode differ
/// on whether such a conjunct is one character. A model's units must not, so here it never is.
bool ContinuesConjunct(UChar32 before, UChar32 letter) {
  const int kind = u_getIntPropertyValue(before, UCHAR_GRAPHEME_CLUSTER_BREAK);
  return (kind == U_GCB_EXTEND || kind == U_GCB_ZWJ) && u_isalpha(letter) &&
         u_getIntPropertyValue(letter, UCHAR_GRAPHEME_CLUSTER_BREAK) == U_GCB_OTHER;
}

}  // namespace

size_t LeadingSpace(std::string_view text) {
  std::string_view rest = text;
  while (const size_t length =
             rest.starts_with(kByteOrderMark) ? kByteOrderMark.size() : SpaceLength(rest)) {
    rest.remove_prefix(length);
  }
  return text.size() - rest.size();
}

std::string_view Trim(std::string_view text) {
  text.remove_prefix(LeadingSpace(text));
  while (!text.empty()) {
    const size_t last = LastCodePoint(text).length;
    if (SpaceLength(text.substr(text.size() - last)) == 0) break;
    text.remove_suffix(last);
  }
  return text;
}

std::pair<std::string_view, std::string_view> SplitFirstField(std::string_view text) {
  text.remove_prefix(LeadingSpace(text));
  size_t length = 0;
  while (length < text.size() && SpaceLength(text.substr(length)) == 0) ++length;
  return {text.substr(0, length), Trim(text.substr(length))};
}

std::vector<std::string_view> SplitFields(std::string_view text) {
  std::vector<std::string_view> fields;
  for (text = Trim(text); !text.empty();) {
    const auto [field, rest] = SplitFirstField(text);
    fields.push_back(field);
    text = rest;
  }
  return fields;
}

std::vector<std::string_view> SplitSymbols(std::string_view text) {
  std::vector<std::string_view> symbols;
  while (!text.empty()) {
    const size_t length = std::ranges::find_if(text, IsSpace) - text.begin();
    std::string_view symbol = text.substr(0, length);
    while (symbol.starts_with(kByteOrderMark)) symbol.remove_prefix(kByteOrderMark.size());
    if (!symbol.empty()) symbols.push_back(symbol);
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return symbols;
}

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (size_t end; (end = text.find(separator)) != std::string_view::npos;) {
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(text);
  return pieces;
}

std::string Join(std::span<const std::string> pieces, std::string_view separator) {
  std::string joined;
  for (size_t i = 0; i < pieces.size(); ++i) {
    if (i > 0) joined += separator;
    joined += pieces[i];
  }
  return joined;
}

bool IsUtf8(std::string_view text) {
  bool valid = true;
  if (!IsAscii(text)) ForEachCodePoint(text, [&](UChar32 c, std::string_view) { valid &= c >= 0; });
  return valid;
}

void RequireUtf8(std::string_view text) {
  if (IsUtf8(text) && text.find('\0') == std::string_view::npos) return;
  throw Error(
      "\"{}\" is not UTF-8 text, and no byte-order mark says that the file is UTF-16. Save it as "
      "UTF-8; `iconv -f LATIN1 -t UTF-8` converts Latin-1, for example.",
      Excerpt(text));
}

std::string Compose(std::string_view text) {
  if (IsAscii(text)) return std::string(text);
  RequireUtf8(text);
  std::string composed;
  icu::StringByteSink sink(&composed);
  const icu::Normalizer2* nfc = CallIcu(icu::Normalizer2::getNFCInstance);
  CallIcu([&](UErrorCode& status) { nfc->normalizeUTF8(0, text, sink, nullptr, status); });
  return composed;
}

std::vector<std::string> SplitCharacters(std::string_view text) {
  RequireUtf8(text);
  thread_local const std::unique_ptr<icu::BreakIterator> breaks(CallIcu([](UErrorCode& status) {
    return icu::BreakIterator::createCharacterInstance(icu::Locale::getRoot(), status);
  }));
  SetText(*breaks, text);
  std::vector<std::string> characters;
  UChar32 previous = 0;
  int32_t boundary = breaks->first();
  ForEachCodePoint(text, [&](UChar32 c, std::string_view bytes) {
    const bool at_boundary = bytes.data() == text.data() + boundary;
    if (at_boundary) boundary = breaks->next();
    if (at_boundary || ContinuesConjunct(previous, c)) characters.emplace_back();
    characters.back() += bytes;
    previous = c;
  });
  return characters;
}

std::string Excerpt(std::string_view text) {
  constexpr size_t kLongest = 60;
  std::string shown;
  while (!text.empty() && shown.size() < kLongest) {
    const auto [c, length] = FirstCodePoint(text);
    const bool printable = c >= ' ' && c != 0x7F;
    shown += printable ? std::string(text.substr(0, length))
                       : fmt::format("\\x{:02X}", static_cast<unsigned char>(text[0]));
    text.remove_prefix(printable ? length : 1);
  }
  return text.empty() ? shown : shown + "...";
}

std::string FormatDuration(double seconds) {
  const int64_t whole = std::llround(seconds);
  if (whole < 60) return fmt::format("{}s", whole);
  if (whole < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
}

}  // namespace ossicle
