#include <algorithm>
#include <cmath>
#include <new>

#include "base/tool.h"
#include "feat/feature-config.h"
#include "gpu/select-device.h"
#include "import/open-model.h"
#include "io/input.h"
#include "io/table-batches.h"
#include "io/table-writer.h"
#include "model/priors.h"
#include "model/speech-scorer.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Run a network over features, and write its scores: frames by units, blank first.",
    .arguments = {"model", "feats-rspecifier", "scores-wspecifier"},
    .example = "net-output-extract --apply-log exp/final.nnet scp:data/test/feats.scp ark:-",
    .details =
        "The model applies the CMVN, stacking, subsampling and deltas that it was trained with.\n"
        "Pauses do not go through the network, and get a certain blank. Features whose settings\n"
        "differ from the model's are refused.",
};

struct ProgramOptions {
  bool apply_log = false;
  std::string units;
  int num_sequences = 0;
  int frame_limit = 0;
  double window_seconds = ChunkOptions().window_seconds;
  PriorOptions priors;
  SpeakerStats speakers;
  bool speaker_stats = true;
  PauseOptions pauses;
  DeviceOptions device;

  void Register(Options& options) {
    options.Add("apply-log", &apply_log, "Write logarithms, and not probabilities.");
    options.Add("units", &units, "A units.txt. A model with other units is refused.");
    options.Add("num-sequence", &num_sequences,
                "Most utterances in a batch. 0 means 16 on the CPU and 128 on a GPU. With 1, an "
                "utterance is written before the next is read.");
    options.Add("frame-limit", &frame_limit,
                "Most frames in a batch, after subsampling and strides; a longer utterance goes "
                "alone. 0 means 4096 on the CPU and 32768 on a GPU, but with windows no more than "
                "one and eight of those.");
    options.Add("window-seconds", &window_seconds,
                "The most that a network with attention or --keep-pauses hears at once. Longer "
                "speech is cut where it is quietest.");
    priors.Register(options);
    speakers.Register(options);
    options.Add("speaker-stats", &speaker_stats,
                "If false, a model with --cmvn=speaker normalises each utterance alone, as in "
                "transcribe.");
    pauses.Register(options);
    device.Register(options);
  }

  BatchLimits LimitsOn(const Device& chosen, const Model& model) const {
    RequireAtLeast("--num-sequence", num_sequences, 0);
    RequireAtLeast("--frame-limit", frame_limit, 0);
    const bool on_cpu = chosen.Uuid().empty();
    BatchLimits limits = on_cpu ? BatchLimits{16, 4096} : BatchLimits{128, 32768};
    if (num_sequences > 0) limits.matrices = num_sequences;
    if (frame_limit > 0) limits.rows = frame_limit;
    // The batches are counted in frames that have yet to be subsampled.
    limits.rows *= model.Subsampling();
    if (frame_limit == 0 && SpeechScorer::UsesWindows(model)) {
      // The layers before a long stride are large, and 4096 frames after it can take gigabytes.
      const double shift_ms = FeatureOptionsOrDefault(model.feature_config).FrameShiftMs();
      const int64_t window = std::llround(1000 * window_seconds / shift_ms);
      limits.rows = std::min(limits.rows, (on_cpu ? 1 : 8) * window);
    }
    return limits;
  }
};

std::vector<Matrix> Forward(SpeechScorer& scorer, std::span<const Matrix> inputs) {
  try {
    return scorer.Forward(inputs);
  } catch (const std::bad_alloc&) {
    if (inputs.size() == 1 && scorer.uses_windows()) {
      throw Error("out of memory. Lower --window-seconds and --frame-limit.");
    }
    if (inputs.size() == 1) {
      throw Error("out of memory for its {} frames. Cut it into segments, or use transcribe.",
                  inputs.front().rows());
    }
    throw Error("out of memory for a batch of {} utterances. Lower --frame-limit.", inputs.size());
  }
}

/// Refuses features of other settings than the model's. A model with none adopts theirs.
void CheckFeatures(const PauseOptions& options, const Arguments& args, Model& model) {
  const std::string name = options.FindFeatureConfig(args[1]);
  if (name.empty()) return;
  if (IsFeatureConfig(model.feature_config)) {
    RequireSameFeatures(ReadAll(name), name, model.feature_config, args[0]);
  } else {
    model.feature_config = ReadAll(name);
  }
}

Tally ScoreAll(const ProgramOptions& options, const Arguments& args) {
  Model model = OpenModel(args[0]);
  if (!options.units.empty()) model.AdoptUnits(options.units, args[0]);
  CheckFeatures(options.pauses, args, model);
  const std::vector<float> offsets = PriorOffsets(options.priors, model);
  if (!offsets.empty() && !options.apply_log) {
    throw Error("priors apply to logarithms. Add --apply-log=true.");
  }
  const std::unique_ptr<Device> device =
      SelectScoringDevice(options.device, model.SurvivesRounding());
  const Weights weights(*device, model);
  Scorer scorer = options.speaker_stats ? Scorer(*device, weights, model, options.speakers, offsets)
                                        : Scorer(*device, weights, model, offsets);
  const BatchLimits limits = options.LimitsOn(*device, model);
  SpeechScorer speech(
      scorer, {.window_seconds = options.window_seconds, .skip_pauses = options.pauses.skip_pauses},
      limits.rows);

  TableWriter writer(args[2]);
  Tally tally = ForEachBatch(
      args[1], limits,
      [&](const std::string& key, Matrix features) {
        return speech.Prepare(key, std::move(features));
      },
      [&](std::span<const Matrix> inputs) { return Forward(speech, inputs); },
      [&](const std::string& key, Matrix log_posteriors) {
        Matrix scores = scorer.ApplyPriors(std::move(log_posteriors));
        if (!options.apply_log) {
          for (float& score : scores.values()) score = std::exp(score);
        }
        writer.Write(key, scores);
      });
  writer.Commit();
  return tally;
}

int Main(int argc, char** argv) {
  ProgramOptions options;
  return Tool(kDoc).With(options).Run(
      argc, argv, [&](const Arguments& args) { return ScoreAll(options, args); });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
