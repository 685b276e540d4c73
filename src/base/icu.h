#pragma once

// ICU's conventions in our terms. Only sources include it, so that no header needs ICU's.

#include <unicode/brkiter.h>
#include <unicode/uniset.h>
#include <unicode/utext.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "base/error.h"

namespace ossicle {

/// Returns `call(status)`, or throws an Error if that sets a failure.
template <typename Call>
auto CallIcu(Call&& call) {
  UErrorCode status = U_ZERO_ERROR;
  const auto check = [&] {
    if (U_FAILURE(status)) throw Error("the ICU library failed with {}.", u_errorName(status));
  };
  if constexpr (std::is_void_v<decltype(call(status))>) {
    call(status);
    check();
  } else {
    auto result = call(status);
    check();
    return result;
  }
}

/// The characters of a pattern such as "[[:Han:][:Thai:]]". Threads may share the result.
inline icu::UnicodeSet CharacterSet(const char* pattern) {
  icu::UnicodeSet set = CallIcu([&](UErrorCode& status) {
    return icu::UnicodeSet(icu::UnicodeString::fromUTF8(pattern), status);
  });
  set.freeze();
  return set;
}

/// Boundaries are then offsets into `text`, which must outlive their use.
inline void SetText(icu::BreakIterator& breaks, std::string_view text) {
  CallIcu([&](UErrorCode& status) {
    const icu::LocalUTextPointer view(
        utext_openUTF8(nullptr, text.data(), std::ssize(text), &status));
    breaks.setText(view.getAlias(), status);
  });
}

inline bool IsAscii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
}

struct CodePoint {
  UChar32 value = 0;  ///< negative for bytes that are not UTF-8
  size_t length = 0;  ///< 0 at the end of the text
};

inline CodePoint FirstCodePoint(std::string_view text) {
  CodePoint first;
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  // NOLINTNEXTLINE(bugprone-inc-dec-in-conditions): in ICU's macro.
  if (!text.empty()) U8_NEXT(bytes, first.length, text.size(), first.value);
  return first;
}

inline CodePoint LastCodePoint(std::string_view text) {
  if (text.empty()) return {};
  text.remove_prefix(text.size() - std::min<size_t>(text.size(), U8_MAX_LENGTH));
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  auto start = static_cast<int32_t>(text.size());
  UChar32 value = 0;
  U8_PREV(bytes, 0, start, value);
  return {value, text.size() - start};
}

/// Calls `action(code_point, its_bytes)`.
template <typename Action>
void ForEachCodePoint(std::string_view text, Action&& action) {
  while (!text.empty()) {
    const auto [value, length] = FirstCodePoint(text);
    action(value, text.substr(0, length));
    text.remove_prefix(length);
  }
}

}  // namespace ossicle
