#pragma once

// A network that has learnt from sentences with their pauses should hear just such sentences: each
// whole and normalised alone, none that is only noise, and none far longer than those it knows.

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "feat/frames.h"
#include "feat/speech-tracker.h"
#include "model/model.h"

namespace ossicle {

struct ChunkOptions {
  double window_seconds = 40;  ///< the longest chunk
  double context_seconds = 2;  ///< that a chunk has beyond each cut in speech
  bool skip_pauses = true;

  /// Throws an Error that names the option, if one is out of range.
  void Check() const;
};

/// A part of a recording to normalise and score alone. It gives at least one row of scores.
struct Chunk {
  Matrix features;  ///< consecutive frames, as they were given
  /// In the recording. Model::Subsampling divides it, so the rows of all chunks lie on one grid.
  int64_t first_frame = 0;
  FrameRange rows;         ///< of its scores: those that are its own, and not context
  bool continues = false;  ///< whether the next chunk's own rows follow these at once
};

/// Cuts one recording's features into chunks, in bounded memory. Pauses longer than the pipeline's
/// `keep_pauses` are left out, but for a margin. What lies between them is one chunk if it fits the
/// window, and is otherwise cut where it is quietest. How the frames are divided has no effect.
class Chunker {
 public:
  /// Whether the model has learnt from audio with its pauses.
  static bool Suits(const Model& model);

  /// The model must outlive this. Throws an Error that names an option that is out of range.
  Chunker(const Model& model, const FeatureOptions& features, const ChunkOptions& options);

  void Accept(const Matrix& frames);
  void Finish();

  /// The next chunk in order, if one is ready. A recording without speech has none.
  std::optional<Chunk> Next();

 private:
  void Advance();
  void AddSpeech(int64_t begin, int64_t end);
  void CutToFit(int64_t end);
  void CloseSegment(int64_t end);
  int64_t QuietestCut(int64_t earliest, int64_t latest) const;
  void Emit(int64_t end, std::optional<int64_t> cut);
  int64_t ChunkBegin() const;
  int64_t RoundDown(int64_t frame) const { return frame - frame % stride_; }

  const Model& model_;
  SpeechTracker tracker_;

  // All lengths and places are in frames of the features.
  int stride_;
  int64_t window_;
  int64_t context_;
  int64_t longest_pause_;
  int64_t margin_;
  int64_t quiet_span_;

  int dim_ = 0;
  std::vector<float> buffer_;
  int64_t buffer_begin_ = 0;
  int64_t num_frames_ = 0;
  std::deque<float> levels_;  // One for each of the tracker's steps, from `first_step_` on.
  int64_t first_step_ = 0;

  // A segment lies between two long pauses.
  bool in_segment_ = false;
  int64_t segment_begin_ = 0;
  int64_t own_begin_ = 0;  // No chunk owns the frames from here on yet.
  int64_t speech_end_ = 0;
  std::deque<Chunk> ready_;
};

}  // namespace ossicle
