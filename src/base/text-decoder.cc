#include "base/text-decoder.h"

#include <unicode/ucnv.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "base/icu.h"

namespace ossicle {
namespace {

icu::LocalUConverterPointer OpenConverter(const char* encoding) {
  return CallIcu([&](UErrorCode& status) {
    icu::LocalUConverterPointer converter(ucnv_open(encoding, &status));
    ucnv_setToUCallBack(converter.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr,
                        &status);
    return converter;
  });
}

class Utf8Converter : public std::streambuf {
 public:
  Utf8Converter(std::streambuf& source, const char* encoding, std::string name)
      : source_(source),
        encoding_(encoding),
        name_(std::move(name)),
        from_(OpenConverter(encoding)),
        to_(OpenConverter("UTF-8")) {}

 protected:
  int_type underflow() override {
    char* end = decoded_.data();
    while (end == decoded_.data() && !ended_) {
      const std::streamsize count = source_.sgetn(encoded_.data(), std::ssize(encoded_));
      ended_ = count == 0;
      const char* next = encoded_.data();
      UErrorCode status = U_ZERO_ERROR;
      ucnv_convertEx(to_.getAlias(), from_.getAlias(), &end, decoded_.data() + decoded_.size(),
                     &next, next + count, pivot_.data(), &pivot_read_, &pivot_written_,
                     pivot_.data() + pivot_.size(), /*reset=*/0, /*flush=*/ended_ ? 1 : 0, &status);
      line_ += std::count(decoded_.data(), end, '\n');
      if (U_FAILURE(status)) {
        throw Error(
            "{} begins as {}, but its line {} is damaged or in another encoding. Save the "
            "file again.",
            name_, encoding_, line_);
      }
    }
    setg(decoded_.data(), decoded_.data(), end);
    return end == decoded_.data() ? traits_type::eof() : traits_type::to_int_type(*gptr());
  }

 private:
  static constexpr size_t kChunk = 16 << 10;

  std::streambuf& source_;
  std::string encoding_;
  std::string name_;
  icu::LocalUConverterPointer from_;
  icu::LocalUConverterPointer to_;
  std::array<char, kChunk> encoded_{};
  std::array<char, 2 * kChunk> decoded_{};  // Two bytes become at most three.
  std::array<UChar, 1024> pivot_{};
  UChar* pivot_read_ = pivot_.data();
  UChar* pivot_written_ = pivot_.data();
  int64_t line_ = 1;
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<std::streambuf> DecodeText(std::streambuf& source, const std::string& name) {
  if (source.sgetc() == std::streambuf::traits_type::eof()) return nullptr;
  // Only bytes that are in the buffer can be put back.
  std::array<char, 4> start{};
  const auto count = static_cast<int32_t>(
      source.sgetn(start.data(), std::min<std::streamsize>(source.in_avail(), start.size())));
  int32_t mark_length = 0;
  const char* encoding = CallIcu([&](UErrorCode& status) {
    return ucnv_detectUnicodeSignature(start.data(), count, &mark_length, &status);
  });
  // ICU also knows the marks of UTF-7 and the like, which ordinary text can begin with.
  const std::string_view found = encoding != nullptr ? encoding : "";
  const bool is_wide = found.starts_with("UTF-16") || found.starts_with("UTF-32");
  if (!is_wide && found != "UTF-8") mark_length = 0;
  for (int32_t i = mark_length; i < count; ++i) source.sungetc();
  return is_wide ? std::make_unique<Utf8Converter>(source, encoding, name) : nullptr;
}

}  // namespace ossicle
