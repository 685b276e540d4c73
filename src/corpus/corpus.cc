#include "corpus/corpus.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <numeric>
#include <unordered_map>
#include <unordered_set>

#include "base/progress.h"
#include "base/tally.h"
#include "corpus/audio-index.h"
#include "device/operands.h"
#include "feat/feature-config.h"
#include "io/checksum.h"
#include "io/table-reader.h"

namespace ossicle {
namespace {

std::unordered_map<std::string, IntVector> ReadLabels(const std::string& rspecifier, int outputs) {
  std::unordered_map<std::string, IntVector> table;
  for (TableReader<IntVector> reader(rspecifier); reader.Next();) {
    for (const int label : reader.value()) {
      if (label >= 1 && label < outputs) continue;
      throw Error(
          "{}: the label {} is not a unit. The network has {} outputs: 0 for the blank, and units "
          "1 to {}. Make the labels and the topology from the same units.txt.",
          reader.Place(), label, outputs, outputs - 1);
    }
    if (!table.emplace(reader.key(), std::move(reader.value())).second) {
      throw Error("{}: this id occurs twice. utils/fix_data_dir.sh removes repeats.",
                  reader.Place());
    }
  }
  return table;
}

/// --min-frames and --max-frames count a waveform in frames of 10 ms, so that their defaults serve.
int RowsPerFrame(const FeatureOptions& features) {
  if (features.kind != FeatureKind::kWaveform) return 1;
  return static_cast<int>(std::clamp(features.sample_frequency / 100, 1.0F, 1e5F));
}

void CheckLength(int stored_frames, const IntVector& labels, const CorpusOptions& options,
                 const Model& model, int frame_limit, int rows_per_frame) {
  const int frames = model.OutputFrames(stored_frames);
  const int length = stored_frames / rows_per_frame;
  if (length < options.min_frames) {
    throw Skip("too short", "it has {} frames, and --min-frames is {}.", length,
               options.min_frames);
  }
  if (length > options.max_frames) {
    throw Skip("too long", "it has {} frames. Cut it into segments, or raise --max-frames={}.",
               length, options.max_frames);
  }
  if (frames > frame_limit) {
    throw Skip("too long",
               "its {} frames overfill a batch. Cut it into segments, or raise --frame-limit={}.",
               frames, frame_limit);
  }
  if (FramesNeeded(labels) <= frames) return;
  const char* cure = "";
  if (model.pipeline.subsample > 1) cure = ", or lower --subsample";
  if (model.topology.stride() > 1) cure = ", or lower the layers' <Stride>";
  throw Skip(
      "with too many labels",
      "its {} labels need {} frames, but it has {}{}. Check its transcript{}.", labels.size(),
      FramesNeeded(labels), frames,
      model.Subsampling() > 1 ? fmt::format(" after subsampling by {}", model.Subsampling()) : "",
      cure);
}

/// The fewest frames that the labels fit, given that they fit `stored_frames`.
int MinFrames(const IntVector& labels, int stored_frames, const Model& model) {
  const int needed = FramesNeeded(labels);
  int too_few = 0, enough = stored_frames;
  while (enough - too_few > 1) {
    const int middle = std::midpoint(too_few, enough);
    (model.OutputFrames(middle) < needed ? too_few : enough) = middle;
  }
  return enough;
}

ScratchArchive ScratchFor(const CorpusOptions& options, const Synchronizer& ranks) {
  using Readers = ScratchArchive::Readers;
  if (ranks.size() > 1) return {options.shared_dir, Readers::kAllRanks};
  if (!options.cache_dir.empty()) return {options.cache_dir, Readers::kThisProcess};
  const char* temporary = std::getenv("TMPDIR");
  return {temporary != nullptr && *temporary != 0 ? temporary : "/tmp", Readers::kThisProcess};
}

}  // namespace

void CorpusOptions::Register(Options& options) {
  options.Add("from-audio", &from_audio,
              "The tables of features are tables of recordings, such as scp:wav.scp, and the "
              "model's features are computed from them in each epoch.");
  options.Add("min-frames", &min_frames, "Skip utterances with fewer frames, before subsampling.");
  options.Add("max-frames", &max_frames, "Skip utterances with more frames, before subsampling.");
  options.Add("cache-dir", &cache_dir,
              "Keep a copy of the features in this folder during the run, where storage is slow.");
}

Corpus::Corpus(CorpusSource source, const CorpusOptions& options, const Model& model,
               int frame_limit, Synchronizer& ranks)
    : source_(std::move(source)),
      options_(options),
      feature_options_(FeatureOptionsOrDefault(model.feature_config)),
      pauses_(model.pipeline.keep_pauses > 0 ? PauseDetector()
                                             : PauseDetector::For(model.feature_config)),
      scratch_(ScratchFor(options, ranks)),
      spool_(ScratchFor(options, ranks)),
      computed_stats_(ScratchFor(options, ranks)),
      host_cache_(options.cache_dir, ScratchArchive::Readers::kAllRanks) {
  const bool cached = !options.cache_dir.empty();
  const bool copy_all = cached && ranks.size() == 1;
  FeatureIndex index;
  if (from_audio()) index = ReadAudio(model, copy_all, ranks);
  ranks.RunWithHeartbeat("to index the features", [&] {
    if (!ranks.is_root()) return;
    if (!from_audio()) index = IndexFeatures(source_.features, scratch_, copy_all);
    SelectUtterances(index, model, frame_limit);
  });
  if (ranks.size() > 1) {
    BroadcastUtterances(ranks);
    if (cached) CacheOnEachHost(ranks);
  }
  for (const Utterance& utterance : utterances_) {
    lengths_.push_back(model.OutputFrames(utterance.stored_frames()));
  }
}

FeatureIndex Corpus::ReadAudio(const Model& model, bool copy_all, Synchronizer& ranks) {
  feature_options_.channel = options_.channel;
  SpeakerStats& speakers = source_.speakers;
  const bool computes_stats = model.pipeline.cmvn == CmvnScope::kSpeaker && speakers.stats.empty();
  if (computes_stats && speakers.utt2spk.empty()) {
    throw Error("this model normalises features by speaker. Give --{}utt2spk=ark:DATA/utt2spk.",
                speakers.prefix);
  }
  // Those near the limit are left to CheckLength, which counts their frames.
  const double frame_seconds =
      RowsPerFrame(feature_options_) * feature_options_.FrameShiftMs() / 1000;
  AudioIndex index = IndexAudio({.recordings = source_.features,
                                 .segments = source_.segments,
                                 .utt2spk = computes_stats ? speakers.utt2spk : "",
                                 .features = feature_options_,
                                 .pauses = pauses_,
                                 .max_seconds = options_.max_frames * frame_seconds + 10,
                                 .copy_all = copy_all,
                                 .num_threads = options_.num_threads},
                                scratch_, spool_, ranks);
  audio_checksum_ = index.checksum;
  if (!computes_stats) return std::move(index.utterances);

  if (ranks.is_root() && index.speaker_stats.empty()) {
    if (index.utterances.entries.empty()) index.utterances.skipped.RequireEnough(source_.features);
    throw Error("{} names no utterance of {}.", speakers.utt2spk, source_.features);
  }
  for (const auto& [speaker, stats] : index.speaker_stats) computed_stats_.AddEntry(speaker, stats);
  computed_stats_.Finish();
  speakers.stats = "ark:" + ranks.Broadcast(computed_stats_.path(), "to share the CMVN statistics");
  return std::move(index.utterances);
}

void Corpus::SelectUtterances(const FeatureIndex& index, const Model& model, int frame_limit) {
  auto labels = ReadLabels(source_.labels, model.topology.output_dim());
  FeaturePipeline pipeline(model.pipeline, source_.speakers);
  const int rows_per_frame = RowsPerFrame(feature_options_);
  std::unordered_set<std::string_view> seen;
  Tally tally = index.skipped;
  for (const FeatureEntry& entry : index.entries) {
    const auto check_and_add = [&] {
      if (!seen.insert(entry.key).second) {
        throw Error("this id occurs twice. utils/fix_data_dir.sh removes repeats.");
      }
      if (entry.shape.rows == 0) throw Skip("empty", "it has no frames.");
      model.RequireFeatureDim(entry.shape.cols);
      const auto found = labels.find(entry.key);
      if (found == labels.end()) throw Skip("without labels", "it is not in {}.", source_.labels);
      if (found->second.empty()) throw Skip("without labels", "its transcript is empty.");
      CheckLength(entry.shape.rows, found->second, options_, model, frame_limit, rows_per_frame);
      if (const DoubleMatrix* stats = pipeline.RequireStats(entry.key)) {
        AddSpeakerVariances(*stats);
        if (computed_stats_.path().empty()) {
          stats_checksum_ = Crc32(std::as_bytes(stats->values()), stats_checksum_);
        }
      }
      const int min_frames = MinFrames(found->second, entry.shape.rows, model);
      utterances_.push_back({entry, std::move(found->second), min_frames});
    };
    tally.Attempt(entry.key, [&] { At(source_.features + ": " + entry.key, check_and_add); });
  }
  tally.RequireEnough(source_.features);
  if (tally.skipped() > 0) Warn("checking {}: {}.", source_.features, tally.Summary());
}

void Corpus::AddSpeakerVariances(const DoubleMatrix& stats) {
  const std::vector<double> variances = CmvnVariances(stats);
  if (variance_sums_.empty()) variance_sums_.resize(variances.size());
  // Bad statistics are named when the utterance is loaded.
  if (variances.empty() || variances.size() != variance_sums_.size()) return;
  std::ranges::transform(variance_sums_, variances, variance_sums_.begin(), std::plus<>());
  ++num_variances_;
}

std::vector<float> Corpus::SpeakerVariances() const {
  std::vector<float> means(variance_sums_.size());
  std::ranges::transform(variance_sums_, means.begin(),
                         [&](double sum) { return static_cast<float>(sum / num_variances_); });
  return means;
}

void Corpus::BroadcastUtterances(Synchronizer& ranks) {
  Packet packet;
  packet.Put(utterances_.size());
  for (const auto& [entry, labels, min_frames] : utterances_) {
    entry.PutIn(packet);
    packet.Put(labels).Put(min_frames);
  }
  ranks.BroadcastBytes(packet.bytes(), "to share the index");
  utterances_.resize(packet.Take<size_t>());
  for (auto& [entry, labels, min_frames] : utterances_) {
    entry = FeatureEntry::TakeFrom(packet);
    labels = packet.Take<std::vector<int>>();
    min_frames = packet.Take<int>();
  }
}

/// The features, or the samples as a column.
Matrix Corpus::ReadStored(const Utterance& utterance, LocationOpener& opener) const {
  if (!from_audio()) return ReadAt<Matrix>(opener, utterance.entry.location);
  Samples samples = ReadSamples(utterance.entry, feature_options_.sample_frequency);
  const int size = static_cast<int>(samples.size());
  return {size, 1, std::move(samples)};
}

void Corpus::CacheOnEachHost(Synchronizer& ranks) {
  constexpr std::string_view kPurpose = "to copy the features to --cache-dir";
  const int copier = ranks.LocalRanks().front();
  const bool is_copier = ranks.rank() == copier;

  // The copy loses its name while it is still empty, and so vanishes however the job ends. Nobody
  // would come back to clear it from a node's own disk.
  const std::string name =
      ranks.AllGather(is_copier ? host_cache_.CreateNow() : std::string(), kPurpose)[copier];
  host_cache_.HoldOpen(name);
  ranks.Barrier(kPurpose);
  if (is_copier) std::filesystem::remove(name);

  std::vector<int64_t> offsets;
  ranks.RunWithHeartbeat(kPurpose, [&] {
    if (!is_copier) return;
    LocationOpener opener;
    for (const Utterance& utterance : utterances_) {
      const Location copy =
          At(utterance.key(), [&] { return host_cache_.Add(ReadStored(utterance, opener)); });
      offsets.push_back(FileOffset::Parse(copy.input)->offset);
    }
    host_cache_.Finish();
  });
  // The hosts' copies are alike.
  offsets = ranks.Broadcast(offsets, kPurpose);
  for (size_t i = 0; i < utterances_.size(); ++i) {
    utterances_[i].entry.location = {fmt::format("{}:{}", host_cache_.path(), offsets[i]), ""};
    utterances_[i].entry.clip = {};
  }
}

std::vector<int> Corpus::FramesToKeep(const Utterance& utterance, const Matrix& features) const {
  // Training hears what scoring will, unless that leaves the labels no room.
  std::vector<int> speech = pauses_.SpeechFrames(features);
  if (std::ssize(speech) == features.rows() || std::ssize(speech) < utterance.min_frames) return {};
  return speech;
}

int64_t Corpus::StoredFrames() const {
  int64_t frames = 0;
  for (const Utterance& utterance : utterances_) frames += utterance.stored_frames();
  return frames;
}

std::vector<float> Corpus::CountLabels(int num_columns) const {
  std::vector<double> counts(num_columns);
  for (const Utterance& utterance : utterances_) {
    counts[0] += utterance.labels.size() + 1;
    for (const int label : utterance.labels) ++counts[label];
  }
  std::replace(counts.begin(), counts.end(), 0.0, 1.0);
  return {counts.begin(), counts.end()};
}

uint32_t Corpus::Fingerprint() const {
  LocationOpener opener;
  const Matrix sample = from_audio() ? Matrix() : ReadStored(utterances_.front(), opener);
  uint32_t checksum = Crc32(std::as_bytes(lengths()), Crc32(std::as_bytes(sample.values())));
  for (const Utterance& utterance : utterances_) {
    checksum = Crc32(std::as_bytes(std::span(utterance.key())), checksum);
    checksum = Crc32(std::as_bytes(std::span(utterance.labels)), checksum);
  }
  return checksum;
}

uint32_t Corpus::ChecksumFeatures(Synchronizer& ranks) const {
  if (from_audio()) return audio_checksum_ + stats_checksum_;
  constexpr std::string_view kPurpose = "to read the features for their checksum";
  // A sum comes out the same however the utterances are divided.
  uint32_t sum = stats_checksum_;
  ranks.RunWithHeartbeat(kPurpose, [&] {
    const size_t first = utterances_.size() * ranks.rank() / ranks.size();
    const size_t end = utterances_.size() * (ranks.rank() + 1) / ranks.size();
    LocationOpener opener;
    Progress progress;
    for (size_t i = first; i < end; ++i) {
      const Utterance& utterance = utterances_[i];
      const Matrix features = At(utterance.key(), [&] { return ReadStored(utterance, opener); });
      sum +=
          Crc32(std::as_bytes(features.values()), Crc32(std::as_bytes(std::span(utterance.key()))));
      if (progress.Due()) progress.Show(1.0 * (i - first) / (end - first), "reading the features");
    }
  });
  const std::vector<uint32_t> sums = ranks.Gather(sum, kPurpose);
  return std::accumulate(sums.begin(), sums.end(), uint32_t{0});
}

}  // namespace ossicle
