#include "corpus/audio-index.h"

#include <algorithm>
#include <filesystem>
#include <mutex>

#include "audio/audio-file.h"
#include "base/progress.h"
#include "base/text.h"
#include "base/thread-pool.h"
#include "corpus/audio-list.h"
#include "feat/cmvn.h"
#include "feat/feature-stream.h"
#include "io/checksum.h"
#include "io/table-reader.h"

namespace ossicle {
namespace {

/// Marks the statistics of utterances with no speech, which serve only a speaker who has no others.
constexpr std::string_view kPausesOnly = " pauses";

using SpeakerSums = std::map<std::string, DoubleMatrix>;

/// What became of an utterance.
struct Outcome {
  int64_t position = 0;
  FeatureEntry entry;
  uint32_t checksum = 0;
  std::string skip_reason;  ///< empty if it can be used
  std::string skip_message;
  bool unreadable = false;
};

struct Findings {
  std::vector<Outcome> outcomes;
  SpeakerSums sums;

  void AddStats(const std::string& speaker, const DoubleMatrix& stats) {
    const auto [sum, is_new] = sums.emplace(speaker, stats);
    if (is_new) return;
    std::ranges::transform(sum->second.values(), stats.values(), sum->second.values().begin(),
                           std::plus<>());
  }

  void Absorb(const Findings& other) {
    outcomes.insert(outcomes.end(), other.outcomes.begin(), other.outcomes.end());
    for (const auto& [speaker, stats] : other.sums) AddStats(speaker, stats);
  }

  std::string ToBytes() const {
    Packet packet;
    packet.Put(outcomes.size());
    for (const Outcome& outcome : outcomes) {
      outcome.entry.PutIn(packet.Put(outcome.position));
      packet.Put(outcome.checksum).Put(outcome.skip_reason).Put(outcome.skip_message);
      packet.Put(outcome.unreadable);
    }
    packet.Put(sums.size());
    for (const auto& [speaker, stats] : sums) {
      packet.Put(speaker).Put(std::vector(stats.values().begin(), stats.values().end()));
    }
    return std::move(packet.bytes());
  }

  static Findings FromBytes(std::string bytes) {
    Packet packet(std::move(bytes));
    Findings findings;
    findings.outcomes.resize(packet.Take<size_t>());
    for (Outcome& outcome : findings.outcomes) {
      outcome = {packet.Take<int64_t>(),     FeatureEntry::TakeFrom(packet),
                 packet.Take<uint32_t>(),    packet.Take<std::string>(),
                 packet.Take<std::string>(), packet.Take<bool>()};
    }
    for (auto left = packet.Take<size_t>(); left > 0; --left) {
      const auto speaker = packet.Take<std::string>();
      const auto values = packet.Take<std::vector<double>>();
      findings.sums[speaker] = {2, static_cast<int>(values.size() / 2), values};
    }
    return findings;
  }
};

uint32_t ChecksumText(std::string_view text, uint32_t so_far = 0) {
  return Crc32(std::as_bytes(std::span(text)), so_far);
}

uint32_t ChecksumRecording(const std::string& source, const Audio& audio) {
  uint32_t checksum = 0;
  if (std::error_code ignored; std::filesystem::is_regular_file(source, ignored)) {
    Input file(source, Input::Content::kMedia);
    std::string block(1 << 16, 0);
    while (const auto size = file.stream().rdbuf()->sgetn(block.data(), std::ssize(block))) {
      checksum = ChecksumText(std::string_view(block).substr(0, size), checksum);
    }
  } else if (Trim(source).ends_with('|')) {
    checksum = ChecksumText(source);  // Its output may differ each time, as sox's dither does.
  } else {
    audio.Decode(
        [&](std::span<const float> piece) { checksum = Crc32(std::as_bytes(piece), checksum); });
  }
  return checksum;
}

class AudioScanner {
 public:
  AudioScanner(const AudioIndexOptions& options, ScratchArchive& scratch)
      : options_(options), scratch_(scratch) {
    segment_options_.channel = options.features.channel;
    if (options.segments.empty()) segment_options_.min_length = 0;
  }

  /// Threads may call it at once, each with its own stream.
  Findings Scan(const ListedRecording& listed, FeatureStream& stream) {
    Findings findings;
    std::optional<Recording> recording;
    std::exception_ptr failure;
    try {
      recording = Open(listed);
    } catch (const Error&) {
      failure = std::current_exception();
    }
    for (const ListedUtterance& utterance : listed.utterances) {
      Outcome outcome;
      outcome.position = utterance.position;
      outcome.entry.key = utterance.segment.utterance;
      try {
        if (failure) std::rethrow_exception(failure);
        ScanUtterance(utterance, *recording, stream, outcome, findings);
      } catch (const Skip& skip) {
        outcome.unreadable = dynamic_cast<const Failure*>(&skip) != nullptr;
        outcome.skip_reason = skip.reason();
        outcome.skip_message =
            outcome.unreadable ? listed.source + ": " + skip.what() : skip.what();
      }
      findings.outcomes.push_back(std::move(outcome));
    }
    return findings;
  }

 private:
  struct Recording {
    std::string source;
    Audio audio;
    uint32_t checksum;
    bool needs_copy;
  };

  Recording Open(const ListedRecording& listed) const try {
    const std::string& source = listed.source;
    if (source.empty()) {
      throw Skip("without a recording", "{} gives no audio for {}.", options_.recordings,
                 listed.utterances.front().segment.recording);
    }
    const Audio audio = OpenAudio(source);
    if (audio.num_samples() == 0) throw Skip("empty", "its audio has no samples.");
    const bool slow = listed.utterances.size() > 1 && !HasRandomAccess(source);
    return {source, audio, ChecksumRecording(source, audio), options_.copy_all || slow};
  } catch (const Skip&) {
    throw;
  } catch (const Error& error) {
    throw Failure("unreadable", "{}", error.what());
  }

  void ScanUtterance(const ListedUtterance& utterance, const Recording& recording,
                     FeatureStream& stream, Outcome& outcome, Findings& findings) {
    FeatureEntry& entry = outcome.entry;
    entry.clip = LocateSegment(utterance.segment, recording.audio, segment_options_);
    const Audio audio = entry.clip.CutFrom(recording.audio);
    if (audio.Seconds() > options_.max_seconds) {
      throw Skip("too long", "it lasts {:.0f} s. Cut it into segments, or raise --max-frames.",
                 audio.Seconds());
    }
    Samples samples = DecodeSamples(audio, options_.features.sample_frequency);
    if (samples.empty()) throw Skip("silent", "its audio is digital silence.");
    const Matrix features = ComputeFeatures(entry.key, samples, stream);
    if (features.empty()) {
      throw Skip("too short", "its {:g} ms of audio are less than one frame.",
                 1000 * audio.Seconds());
    }
    RequireFinite(features);
    if (!utterance.speaker.empty()) AddStats(utterance.speaker, features, findings);

    entry.shape = {features.rows(), features.cols()};
    outcome.checksum =
        ChecksumText(fmt::format("{} {} {} {} {}", entry.key, utterance.speaker, entry.clip.channel,
                                 entry.clip.first, entry.clip.count),
                     recording.checksum);
    if (recording.needs_copy) {
      const int size = static_cast<int>(samples.size());
      const std::lock_guard lock(scratch_mutex_);
      entry.location = scratch_.Add({size, 1, std::move(samples)});
    } else {
      entry.clip.source = recording.source;
    }
  }

  void AddStats(const std::string& speaker, const Matrix& features, Findings& findings) const {
    const Matrix speech = SelectFrames(features, options_.pauses.SpeechFrames(features));
    DoubleMatrix stats;
    AccumulateCmvnStats(speech.empty() ? features : speech, &stats);
    findings.AddStats(speech.empty() ? speaker + std::string(kPausesOnly) : speaker, stats);
  }

  const AudioIndexOptions& options_;
  SegmentOptions segment_options_;
  ScratchArchive& scratch_;
  std::mutex scratch_mutex_;
};

/// The sums are added in the list's order, whatever the threads.
Findings ScanAll(std::span<const ListedRecording> recordings, const AudioIndexOptions& options,
                 ScratchArchive& scratch) {
  AudioScanner scanner(options, scratch);
  ThreadPool pool(options.num_threads);
  std::vector<FeatureStream> streams(pool.num_threads(), FeatureStream(options.features));
  Findings all;
  Progress progress;
  for (size_t done = 0; done < recordings.size();) {
    std::vector<Findings> round(std::min(16 * streams.size(), recordings.size() - done));
    pool.For(pool.num_threads(), [&](int thread) {
      for (size_t i = thread; i < round.size(); i += streams.size()) {
        round[i] = scanner.Scan(recordings[done + i], streams[thread]);
      }
    });
    for (const Findings& findings : round) all.Absorb(findings);
    done += round.size();
    if (progress.Due()) progress.Show(1.0 * done / recordings.size(), "reading the audio");
  }
  scratch.Finish();
  return all;
}

AudioIndex Conclude(Findings findings, const std::string& rspecifier) {
  AudioIndex index;
  int64_t num_unreadable = 0;
  std::ranges::sort(findings.outcomes, {}, &Outcome::position);
  for (Outcome& outcome : findings.outcomes) {
    index.checksum += outcome.checksum;
    num_unreadable += outcome.unreadable ? 1 : 0;
    if (outcome.skip_reason.empty()) {
      index.utterances.entries.push_back(std::move(outcome.entry));
    } else {
      index.utterances.skipped.CountSkipped(
          outcome.entry.key, Skip(outcome.skip_reason.c_str(), "{}", outcome.skip_message));
    }
  }
  if (num_unreadable > 0 && !ReadSpecifier::Parse(rspecifier).permissive) {
    throw Error(
        "{}: the audio of {} of its utterances cannot be read, as the warnings above say. Mend "
        "those files, or drop them from the data.",
        rspecifier, num_unreadable);
  }
  // A speaker's name sorts before that name with the mark.
  for (auto& [name, stats] : findings.sums) {
    index.speaker_stats.emplace(SplitFirstField(name).first, std::move(stats));
  }
  return index;
}

}  // namespace

AudioIndex IndexAudio(const AudioIndexOptions& options, ScratchArchive& scratch,
                      ScratchArchive& spool, Synchronizer& ranks) {
  constexpr std::string_view kPurpose = "to read the audio";
  const std::vector<ListedRecording> list =
      ListAudio(options.recordings, options.segments, options.utt2spk, spool, ranks);
  std::string mine;
  ranks.RunWithHeartbeat(kPurpose, [&] {
    const size_t first = list.size() * ranks.rank() / ranks.size();
    const size_t end = list.size() * (ranks.rank() + 1) / ranks.size();
    mine = ScanAll(std::span(list).subspan(first, end - first), options, scratch).ToBytes();
  });
  Findings findings;
  for (std::string& bytes : ranks.Gather(std::move(mine), kPurpose)) {
    findings.Absorb(Findings::FromBytes(std::move(bytes)));
  }
  return Conclude(std::move(findings), options.recordings);
}

Samples ReadSamples(const FeatureEntry& entry, double sample_rate) {
  if (!entry.clip.source.empty()) return entry.clip.Read(sample_rate);
  LocationOpener opener;
  const Matrix copy = ReadAt<Matrix>(opener, entry.location);
  return {copy.values().begin(), copy.values().end()};
}

Matrix ComputeFeatures(const std::string& key, const Samples& samples, FeatureStream& stream) {
  stream.Begin(key, std::ssize(samples));
  stream.Accept(samples);
  return stream.Finish();
}

}  // namespace ossicle
