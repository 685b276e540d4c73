#include "audio/ffmpeg.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <optional>

#include "audio/audio-joiner.h"
#include "audio/container.h"
#include "audio/sndfile-decoder.h"
#include "base/semaphore-turn.h"
#include "base/tally.h"
#include "base/text.h"
#include "io/descriptor-buffer.h"
#include "io/subprocess.h"

namespace ossicle {
namespace {

// Formats that hold their own audio. Playlists, which name other files and URLs, are not here.
constexpr std::string_view kFormats =
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dsf,dss,dts,dv,eac3,flac,flv,ilbc,loas,matroska,mov,mp3,"
    "mpc,mpc8,mpeg,mpegts,mxf,nistsphere,nut,ogg,oma,qcp,rm,shn,sox,tak,truehd,tta,voc,w64,wav,wtv,"
    "wv";

// ffmpeg says one of these, gives what audio there was, and exits with status 0.
constexpr std::string_view kDataLossMessages[] = {"ended prematurely",    "partial file",
                                                  "corrupt input packet", "Error while decoding",
                                                  "Decoding error",       "Error submitting packet",
                                                  "Error during demuxing"};

constexpr double kMinGap = 0.05;  // Less is jitter in the container's clock.
constexpr double kMaxSilentHours = 12;

/// A file to pass to one command. Those that other threads start meanwhile do not inherit it.
class InheritedFile {
 public:
  explicit InheritedFile(const std::shared_ptr<ByteStore>& store)
      : descriptor_(fcntl(store->Descriptor(), F_DUPFD_CLOEXEC, kLowestNumber)) {
    if (descriptor_ < 0) throw Error("cannot pass a file to ffmpeg: {}.", std::strerror(errno));
  }
  ~InheritedFile() { close(descriptor_); }
  InheritedFile(const InheritedFile&) = delete;
  InheritedFile& operator=(const InheritedFile&) = delete;

  int descriptor() const { return descriptor_; }
  /// For this process to open.
  std::string path() const { return fmt::format("/dev/fd/{}", descriptor_); }

 private:
  static constexpr int kLowestNumber = 10;  // Above those that the command knows its files by.

  int descriptor_;
};

/// The shell's commands that keep ffmpeg from running or growing without end on a stranger's file,
/// and from leaving audio in a core dump. Its two text files grow by a line for each packet.
std::string ResourceLimits(const Confinement* confinement) {
  if (confinement == nullptr) return "";
  const auto seconds = static_cast<int64_t>(confinement->max_seconds);
  return fmt::format("{{ ulimit -c 0; ulimit -d {}; ulimit -t {}; ulimit -f {}; }} 2>/dev/null; ",
                     1 << 20, 30 + seconds / 20, 1024 + 32 * seconds);
}

/// One run of ffmpeg, to its end.
class FfmpegRun {
 public:
  explicit FfmpegRun(const ByteView& file)
      : confinement_(file.confinement()),
        times_(NewStore()),
        log_(NewStore()),
        samples_(NewStore()) {
    const InheritedFile input(file.Materialize());
    std::optional<SemaphoreTurn> turn;
    if (confinement_ != nullptr && confinement_->ffmpeg_turns != nullptr) {
      turn.emplace(*confinement_->ffmpeg_turns, [this] { confinement_->reserve(0); });
    }
    // The outputs are the samples, as AU, which unlike WAV may pass 4 GB; the time of each packet;
    // and nothing. That last keeps the video in use, or a broadcast's clock would start with its
    // audio.
    Subprocess ffmpeg(
        fmt::format("{}ffmpeg -nostdin -y -v warning -protocol_whitelist file -format_whitelist {} "
                    "{}-dts_delta_threshold 3600 -i file:/dev/fd/3 "
                    "-vn -sn -map_metadata -1 -c:a pcm_f32be -f au pipe:1 "
                    "-vn -sn -c:a pcm_u8 -f framecrc file:/dev/fd/4 "
                    "-map '0:V:0?' -map 0:a:0 -c copy -frames 1 -f null /dev/null 2>/dev/fd/5",
                    ResourceLimits(confinement_), kFormats,
                    // Each thread's stack would count towards the limit on memory.
                    confinement_ != nullptr ? "-threads 1 -filter_threads 1 " : ""),
        Subprocess::Role::kProducer,
        std::array{input.descriptor(), times_.descriptor(), log_.descriptor()});
    DescriptorReader output(ffmpeg.descriptor(), "ffmpeg's output", [] {});
    ReadSamples(output);
    try {
      ffmpeg.Finish();
      succeeded_ = true;
    } catch (const Error&) {
      succeeded_ = false;  // Its log says more than its status.
    }
  }

  bool succeeded() const { return succeeded_; }
  bool is_missing() const { return !LastLogLine("command not found").empty(); }
  std::optional<Audio> Samples() const { return OpenWithSndfile(ByteView(samples_)); }

  /// The last line of the log that has `phrase`, without the place that it begins with.
  std::string LastLogLine(std::string_view phrase = "") const {
    std::ifstream log(log_.path());
    std::string message;
    for (std::string line; std::getline(log, line);) {
      if (!line.empty() && line.find(phrase) != std::string::npos) message = line;
    }
    if (message.starts_with('[')) message.erase(0, message.find("] ") + 2);
    if (message.starts_with("file:")) message.erase(0, message.find(": ") + 2);
    return message;
  }

  /// Puts each packet at its time. One whose time has passed, as in joined files, follows the last.
  Audio AlignToTimestamps(const Audio& audio) const {
    AudioJoiner joiner(audio.sample_rate(), audio.num_channels(), confinement_);
    int64_t decoded = 0;
    int64_t joined = 0;
    int64_t silence = 0;
    std::ifstream packets(times_.path());
    for (std::string line; std::getline(packets, line);) {
      const std::vector<std::string_view> fields = Split(line, ',');  // stream, dts, pts, duration
      if (line.starts_with('#') || fields.size() < 4) continue;
      const double gap = Parse<double>(Trim(fields[2]), "a packet's time") -
                         static_cast<double>(decoded + silence);
      if (gap > kMinGap * audio.sample_rate()) {
        if (gap + static_cast<double>(silence) > kMaxSilentHours * 3600 * audio.sample_rate()) {
          throw Failure("damaged", "its times leave over {} hours without audio.", kMaxSilentHours);
        }
        joiner.Append(audio.Cut(joined, decoded - joined));
        joiner.AppendSilence(static_cast<int64_t>(gap));
        joined = decoded;
        silence += static_cast<int64_t>(gap);
      }
      decoded += Parse<int64_t>(Trim(fields[3]), "a packet's duration");
    }
    if (silence == 0) return audio;
    joiner.Append(audio.Cut(joined, audio.num_samples()));
    return joiner.Finish();
  }

 private:
  std::shared_ptr<ByteStore> NewStore() const { return std::make_shared<ByteStore>(confinement_); }

  /// To throw here closes the pipe, which ends ffmpeg.
  void ReadSamples(std::streambuf& output) {
    constexpr int kAuHeaderSize = 32;
    if (confinement_ == nullptr) {
      samples_->Append(output, kAllBytes);
      return;
    }
    if (!samples_->Append(output, kAuHeaderSize)) return;
    const ByteView header(samples_);
    const auto rate = static_cast<int>(header.ReadUint(16, 4, ByteOrder::kBigEndian));
    const auto channels = static_cast<int>(header.ReadUint(20, 4, ByteOrder::kBigEndian));
    confinement_->Check(rate, channels, 0);
    const int64_t too_many = confinement_->TooManySamples(rate);
    if (samples_->Append(output, too_many * channels * int64_t{sizeof(float)})) {
      confinement_->Check(rate, channels, static_cast<double>(too_many) / rate);
    }
  }

  const Confinement* confinement_;
  InheritedFile times_;
  InheritedFile log_;
  std::shared_ptr<ByteStore> samples_;
  bool succeeded_;
};

[[noreturn]] void ThrowUnreadable(const ByteView& file, const FfmpegRun& run) {
  const std::string head = Excerpt(file.ReadString(0, 16));
  if (run.is_missing()) {
    throw Failure("unreadable",
                  "it begins \"{}\". If it is audio, its format or codec needs ffmpeg, which is "
                  "not on the PATH. Install it.",
                  head);
  }
  if (!run.LastLogLine("not contain any stream").empty() ||
      !run.LastLogLine("matches no streams").empty()) {
    throw Failure("unreadable", "it has no audio track.");
  }
  throw Failure(
      "unreadable",
      "it is not audio, or is damaged or cut short. It begins \"{}\", and ffmpeg says: {}", head,
      run.LastLogLine());
}

}  // namespace

Audio DecodeWithFfmpeg(const ByteView& file) {
  const FfmpegRun run(file);
  const std::optional<Audio> audio = run.Samples();
  if (!run.succeeded() || !audio) ThrowUnreadable(file, run);
  // A broadcast is joined in the middle of a frame, and what it loses on the way becomes gaps.
  if (!IsTransportStream(file)) {
    for (const std::string_view phrase : kDataLossMessages) {
      const std::string message = run.LastLogLine(phrase);
      if (message.empty()) continue;
      throw Failure("damaged", "it is damaged or was cut short: copy it again. ffmpeg says: {}",
                    message);
    }
  }
  // Bare frames have no clock, and ffmpeg's guess at one is wrong after a change of rate.
  return HasMpegSync(file) ? *audio : run.AlignToTimestamps(*audio);
}

bool FfmpegFindsAudio(const ByteView& head) {
  const FfmpegRun run(head);
  if (run.is_missing()) ThrowUnreadable(head, run);
  return run.Samples().has_value();
}

}  // namespace ossicle
