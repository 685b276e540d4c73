#pragma once

#include <charconv>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace ossicle {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// ASCII white space, whatever the locale.
constexpr bool IsSpace(int c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

/// The length of the white space that starts `text`, in any script: the no-break and full-width
/// spaces count. So does a byte-order mark, which `cat` and `paste` leave before any field.
size_t LeadingSpace(std::string_view text);

std::string_view Trim(std::string_view text);

/// The fields between runs of Unicode's white space. They point into `text`.
std::vector<std::string_view> SplitFields(std::string_view text);

/// As SplitFields, but only ASCII white space separates. This is for what programs write, such as
/// words.txt and ARPA files, where another space may be a symbol or a part of one.
std::vector<std::string_view> SplitSymbols(std::string_view text);

/// The first field, and the trimmed rest of the line.
std::pair<std::string_view, std::string_view> SplitFirstField(std::string_view text);

/// The pieces between separators, empty ones included.
std::vector<std::string_view> Split(std::string_view text, char separator);

std::string Join(std::span<const std::string> pieces, std::string_view separator);

bool IsUtf8(std::string_view text);

/// Throws an Error that gives the cure, unless `text` is UTF-8.
void RequireUtf8(std::string_view text);

/// Unicode's composed form (NFC), so that a word has one spelling. `text` must be UTF-8.
std::string Compose(std::string_view text);

/// The characters that a reader sees: a letter keeps its combining marks.
std::vector<std::string> SplitCharacters(std::string_view text);

/// Text of unknown origin, shortened and escaped so that a message can quote it.
std::string Excerpt(std::string_view text);

/// "42s", "3m07s" or "5h02m".
std::string FormatDuration(double seconds);

/// The number that all of `text` spells, in any locale.
template <typename Number>
std::optional<Number> TryParse(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number value{};
  const char* end = text.data() + text.size();
  const auto [stop, status] = std::from_chars(text.data(), end, value);
  if (status == std::errc() && stop == end) return value;
  if constexpr (std::is_floating_point_v<Number> && sizeof(Number) < sizeof(long double)) {
    // A value such as 1e-60 rounds to zero; from_chars calls it out of range.
    if (status == std::errc::result_out_of_range) {
      if (const auto wide = TryParse<long double>(text)) return static_cast<Number>(*wide);
    }
  }
  return std::nullopt;
}

/// As TryParse, but throws an Error that calls the number `what`.
template <typename Number>
Number Parse(std::string_view text, std::string_view what) {
  if (const std::optional<Number> value = TryParse<Number>(text)) return *value;
  throw Error("{} must be {}, not \"{}\".", what,
              std::is_integral_v<Number> ? "a whole number" : "a number", Excerpt(text));
}

}  // namespace ossicle
