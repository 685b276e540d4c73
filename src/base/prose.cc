#include "base/prose.h"

#include <unicode/locid.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>

#include <memory>

#include "base/icu.h"
#include "base/text.h"

namespace ossicle {
namespace {

bool IsPunctuated(std::span<const std::string> lines) {
  const auto has_mark = [](const std::string& line) {
    bool found = false;
    ForEachCodePoint(line, [&](UChar32 c, std::string_view /*bytes*/) {
      found = found || u_hasBinaryProperty(c, UCHAR_TERMINAL_PUNCTUATION) != 0;
    });
    return found;
  };
  return 5 * std::ranges::count_if(lines, has_mark) > std::ssize(lines);
}

}  // namespace

std::vector<std::string> SplitSentences(std::span<const std::string> lines) {
  constexpr size_t kNarrowestWrap = 50;
  // Lines of one sentence each may never end a paragraph, and ICU counts bytes in 32 bits.
  constexpr size_t kLongestParagraph = 1 << 20;
  const std::unique_ptr<icu::BreakIterator> breaks(CallIcu([](UErrorCode& status) {
    return icu::BreakIterator::createSentenceInstance(icu::Locale("en@ss=standard"), status);
  }));
  const bool may_wrap = IsPunctuated(lines);
  std::vector<std::string> sentences;
  std::string paragraph;
  for (const std::string& line : lines) {
    paragraph += line + ' ';
    const bool goes_on = may_wrap && line.size() >= kNarrowestWrap && &line != &lines.back();
    if (goes_on && paragraph.size() < kLongestParagraph) continue;
    SetText(*breaks, paragraph);
    for (int32_t begin = breaks->first(), end = breaks->next(); end != icu::BreakIterator::DONE;
         begin = end, end = breaks->next()) {
      sentences.emplace_back(Trim(std::string_view(paragraph).substr(begin, end - begin)));
    }
    paragraph.clear();
  }
  return sentences;
}

std::string WithoutAccents(std::string_view text) {
  std::string decomposed;
  CallIcu([&](UErrorCode& status) {
    if (const icu::Normalizer2* nfd = icu::Normalizer2::getNFDInstance(status)) {
      nfd->normalize(icu::UnicodeString::fromUTF8(text), status).toUTF8String(decomposed);
    }
  });
  std::string plain;
  ForEachCodePoint(decomposed, [&](UChar32 c, std::string_view bytes) {
    if (ublock_getCode(c) != UBLOCK_COMBINING_DIACRITICAL_MARKS) plain += bytes;
  });
  return Compose(plain);
}

}  // namespace ossicle
