#include "import/format1.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "import/transcribe-conf.h"
#include "io/checksum.h"
#include "model/model-text.h"
#include "model/model.h"

namespace ossicle {
namespace {

using Json = nlohmann::json;

/// An absent section is empty.
struct Sections {
  std::map<std::string, std::string> texts;
  std::map<std::string, SharedFloats> floats;
};

/// Checks the last line, and returns what lies between it and the first.
std::string_view VerifiedBody(std::string_view bytes) {
  constexpr std::string_view kLabel = "\nchecksum ";
  const size_t label = bytes.rfind(kLabel);
  if (label == std::string_view::npos) {
    throw Error("the file is cut short. Copy it again, or use an earlier checkpoint.");
  }
  const std::string_view stated = Trim(bytes.substr(label + kLabel.size()));
  bytes = bytes.substr(0, label + 1);
  if (stated != "none" && stated != fmt::format("{:08x}", Crc32(std::as_bytes(std::span(bytes))))) {
    throw Error(
        "the checksum is wrong, so the file is damaged. Copy it again, or use an earlier "
        "checkpoint. If you edited it, make its last line \"checksum none\".");
  }
  TakeLine(bytes);
  return bytes;
}

std::vector<float> TakeRawFloats(std::string_view& bytes, size_t count) {
  if (count > bytes.size() / sizeof(float)) throw Error("a section is longer than the file.");
  std::vector<float> values(count);
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(values.data()), count * sizeof(float)));
  return values;
}

/// Each has the heading "NAME KIND COUNT".
Sections ParseSections(std::string_view body) {
  Sections sections;
  while (!body.empty()) {
    const std::string_view heading = TakeLine(body);
    const std::vector<std::string_view> fields = SplitFields(heading);
    if (fields.empty()) continue;
    const std::optional<size_t> count = TryParse<size_t>(fields.back());
    if (fields.size() != 3 || !count) throw Error("\"{}\" is not a heading.", Excerpt(heading));

    if (fields[1] == "lines") {
      std::string text;
      for (size_t i = 0; i < *count && !body.empty(); ++i) (text += TakeLine(body)) += '\n';
      sections.texts.emplace(fields[0], std::move(text));
    } else if (fields[1] == "numbers") {
      sections.floats.emplace(fields[0], TakeNumbers(body, *count));
    } else if (fields[1] == "float32") {
      sections.floats.emplace(fields[0], TakeRawFloats(body, *count));
    } else {
      throw Error("the section \"{}\" is of an unknown kind.", Excerpt(heading));
    }
  }
  return sections;
}

/// The decoding steps used priors wherever a label.counts lay beside the model, as training left
/// it.
bool WantsPriors(const Model& model, const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  return model.trained() || (fs::is_regular_file(path, ignored) &&
                             fs::exists(fs::path(path).replace_filename("label.counts"), ignored));
}

Model ConvertModel(Sections& sections) {
  Model model;
  model.topology = Topology::Parse(sections.texts["topology"], "its topology");
  model.weights = sections.floats["weights"];
  model.pipeline = PipelineOptions::FromConfig(sections.texts["pipeline"], "its pipeline");
  model.feature_config = sections.texts["features"];
  for (const auto unit : SplitSymbols(sections.texts["units"])) model.units.emplace_back(unit);
  model.label_counts = sections.floats["label-counts"].ToVector();
  model.speaker_variances = sections.floats["speaker-variances"].ToVector();
  return model;
}

/// Removes a member and returns it. Early checkpoints lack some, and those have a default.
Json Take(Json& object, const char* key, const Json& otherwise) {
  Json value = object.value(key, otherwise);
  object.erase(key);
  return value;
}

std::string ConvertTrainingState(std::string_view text) {
  constexpr int kDeepest = 8;  // Copying and printing JSON recurse.
  try {
    Json state = Json::parse(text, [](int depth, Json::parse_event_t, Json&) {
      if (depth > kDeepest) throw Error("its training state is nested too deeply.");
      return true;
    });
    state["position"] = {{"batches_done", Take(state, "batches_done", 0)},
                         {"plan_checksum", Take(state, "plan_checksum", 0)},
                         {"used", Take(state, "used", "")},
                         {"first_batch", Take(state, "first_batch", 0)},
                         {"set_aside", Take(state, "set_aside", "")}};
    const Json only_rank = {{"updates", state.at("steps_done")},
                            {"loss_scale", {{"factor", 4096.0}, {"good_steps", 0}}}};
    state["ranks"] = Take(state, "paces", Json::array({only_rank}));
    state["epoch_before_last"] = Take(
        state, "epoch_before", {{"loss", 0.0}, {"utterances", 0}, {"labels", 0}, {"errors", 0}});
    state.at("identity").erase("topology");
    return state.dump();
  } catch (const Json::exception& error) {
    throw Error("its training state cannot be read: {}", error.what());
  }
}

void AddTrainingState(Sections& sections, ModelFile& file) {
  file.AddText("training", ConvertTrainingState(sections.texts["training"]));
  file.AddFloats("training.moments.0", sections.floats["moments"]);
  file.AddFloats("training.block_velocity", sections.floats["block-velocity"]);
  constexpr std::pair<std::string_view, std::string_view> kNumbered[] = {
      {"moments-of-rank-", "training.moments."}, {"weights-of-epoch-", "training.best_weights."}};
  for (const auto& [name, values] : sections.floats) {
    for (const auto& [old_prefix, new_prefix] : kNumbered) {
      if (!name.starts_with(old_prefix)) continue;
      const int number = Parse<int>(name.substr(old_prefix.size()), "a section's number");
      file.AddFloats(fmt::format("{}{}", new_prefix, number), values);
    }
  }
}

}  // namespace

bool IsFormat1(std::string_view start) {
  return start.starts_with(kModelTextMagic) &&
         Trim(TakeLine(start).substr(kModelTextMagic.size())) == "1";
}

ModelFile ConvertFormat1(std::string_view bytes, const std::string& path) {
  Sections sections = ParseSections(VerifiedBody(bytes));
  Model model = ConvertModel(sections);
  model.prior_scale = WantsPriors(model, path) ? 1 : 0;
  model.search_defaults = ReadTranscribeConf(path);
  ModelFile file = model.ToFile();
  if (!sections.texts["training"].empty()) AddTrainingState(sections, file);
  return file;
}

}  // namespace ossicle
