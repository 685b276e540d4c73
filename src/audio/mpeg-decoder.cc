#include "audio/mpeg-decoder.h"

#include <mpg123.h>

#include <algorithm>
#include <new>
#include <optional>

#include "base/tally.h"

namespace ossicle {
namespace {

/// A libmpg123 handle that reads a ByteView, and gives floats at their own rate.
class MpegStream {
 public:
  MpegStream(const ByteView& bytes, long flags) : cursor_{bytes} {
    if (!handle_) throw std::bad_alloc();
    mpg123_param(get(), MPG123_ADD_FLAGS, MPG123_QUIET | MPG123_FORCE_FLOAT | flags, 0);
    mpg123_param(get(), MPG123_REMOVE_FLAGS, MPG123_AUTO_RESAMPLE, 0);
    mpg123_param(get(), MPG123_RESYNC_LIMIT, -1, 0);
    // A frame draws on the 511 bytes before it, which at the lowest rates are many frames.
    mpg123_param(get(), MPG123_PREFRAMES, 32, 0);
    mpg123_replace_reader_handle(
        get(),
        [](void* cursor, void* destination, size_t count) -> ssize_t {
          return static_cast<ByteCursor*>(cursor)->Read(destination, static_cast<int64_t>(count));
        },
        [](void* cursor, off_t distance, int whence) -> off_t {
          return static_cast<ByteCursor*>(cursor)->Seek(distance, whence);
        },
        nullptr);
    mpg123_open_handle(get(), &cursor_);
  }
  MpegStream(MpegStream&&) = delete;

  mpg123_handle* get() const { return handle_.get(); }

 private:
  ByteCursor cursor_;
  std::unique_ptr<mpg123_handle, void (*)(mpg123_handle*)> handle_{mpg123_new(nullptr, nullptr),
                                                                   mpg123_delete};
};

class MpegDecoder final : public AudioDecoder {
 public:
  explicit MpegDecoder(const ByteView& frames) : stream_(frames, MPG123_GAPLESS) {
    long rate = 0;
    int encoding = 0;
    if (mpg123_scan(stream_.get()) != MPG123_OK ||
        mpg123_getformat(stream_.get(), &rate, &format_.num_channels, &encoding) != MPG123_OK) {
      throw Failure("damaged", "its MPEG audio cannot be decoded: {}.",
                    mpg123_strerror(stream_.get()));
    }
    format_.sample_rate = static_cast<int>(rate);
    format_.num_samples = std::max<int64_t>(0, mpg123_length(stream_.get()));
  }

  const Format& format() const override { return format_; }

  int64_t Read(int64_t first, int64_t count, float* samples) override {
    if (first != next_ && mpg123_seek(stream_.get(), first, SEEK_SET) != first) return 0;
    const size_t sample_size = format_.num_channels * sizeof(float);
    size_t size = 0;
    mpg123_read(stream_.get(), samples, count * sample_size, &size);
    next_ = first + static_cast<int64_t>(size / sample_size);
    return next_ - first;
  }

 private:
  MpegStream stream_;
  Format format_;
  int64_t next_ = 0;
};

/// If the frame is an encoder's header, the number of frames that it says follow, or 0.
std::optional<int64_t> DeclaredFrames(const ByteView& frame) {
  // The tag follows the frame's side information, whose size depends on the version and channels.
  const std::string head = frame.ReadString(0, 40);
  for (const int place : {13, 21, 36}) {
    const std::string_view tag =
        std::string_view(head).substr(std::min<size_t>(place, head.size()), 4);
    if (tag == "VBRI") return frame.ReadUint(place + 14, 4, ByteOrder::kBigEndian);
    if (tag != "Xing" && tag != "Info") continue;
    const bool has_count = (frame.ReadUint(place + 7, 1) & 1) != 0;
    return has_count ? frame.ReadUint(place + 8, 4, ByteOrder::kBigEndian) : 0;
  }
  return std::nullopt;
}

}  // namespace

MpegRun FindMpegRun(const ByteView& bytes) {
  constexpr int kHeaderSize = 4;
  const MpegStream stream(bytes, MPG123_IGNORE_INFOFRAME | MPG123_SKIP_ID3V2);
  MpegRun run;
  while (true) {
    const int status = mpg123_framebyframe_next(stream.get());
    if (status != MPG123_OK && status != MPG123_NEW_FORMAT) return run;
    const int64_t begin = mpg123_framepos(stream.get());
    const std::optional<int64_t> promised = DeclaredFrames(bytes.From(begin));
    if (run.num_frames == 0) {
      run.begin = begin;
      run.declared_frames = promised.value_or(0);
    } else if (begin != run.end || status == MPG123_NEW_FORMAT || promised) {
      return run;
    }
    size_t body_size = 0;
    mpg123_framedata(stream.get(), nullptr, nullptr, &body_size);
    run.end = begin + kHeaderSize + static_cast<int64_t>(body_size);
    ++run.num_frames;
  }
}

Audio OpenMpeg(const ByteView& frames) { return Audio(std::make_shared<MpegDecoder>(frames)); }

}  // namespace ossicle
