#include "programs/feat/feature-tool.h"

#include <optional>

#include "audio/audio-table.h"
#include "feat/feature-computer.h"
#include "feat/speaker-table.h"
#include "io/table-writer.h"

namespace ossicle {
namespace {

struct SideTables {
  bool can_warp = true;
  std::string vtln_map;
  std::string utt2spk;
  std::string utt2dur;

  void Register(Options& options) {
    if (can_warp) {
      options.Add("vtln-map", &vtln_map, "Table of warp factors to use in place of --vtln-warp.");
      options.Add("utt2spk", &utt2spk, "Table of speakers, if --vtln-map is by speaker.");
    }
    options.Add("write-utt2dur", &utt2dur, "Table to write each utterance's seconds to.");
  }
};

Tally ComputeTable(const FeatureOptions& options, const SideTables& tables, const Arguments& args) {
  FeatureComputer computer(options);
  std::optional<SpeakerTable<float>> warps;
  if (!tables.vtln_map.empty()) {
    warps.emplace(tables.vtln_map, tables.utt2spk);
  } else if (!tables.utt2spk.empty()) {
    throw Error("--utt2spk serves only to look up --vtln-map. Give both or neither.");
  }
  std::optional<TableWriter> durations;
  if (!tables.utt2dur.empty()) durations.emplace(tables.utt2dur);

  TableWriter writer(args[1]);
  Tally tally = ForEachRecording(args[0], [&](const std::string& key, const Audio& audio) {
    if (warps) computer.SetWarp(warps->For(key, "without a warp factor"));
    writer.Write(key, computer.Compute(audio, key));
    if (durations) durations->Write(key, static_cast<float>(audio.Seconds()));
  });
  writer.Commit();
  if (durations) durations->Commit();
  return tally;
}

}  // namespace

int RunFeatureTool(const ToolDoc& doc, FeatureKind kind, int argc, char** argv) {
  FeatureOptions options(kind);
  SideTables tables;
  tables.can_warp = kind != FeatureKind::kSpectrogram;
  return Tool(doc).With(options).With(tables).Run(
      argc, argv, [&](const Arguments& args) { return ComputeTable(options, tables, args); });
}

}  // namespace ossicle
