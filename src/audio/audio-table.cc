#include "audio/audio-table.h"

#include "base/progress.h"
#include "io/table-loop.h"

namespace ossicle {
namespace {

Audio RequireSamples(Audio audio) {
  if (audio.num_samples() == 0) throw Skip("empty", "its audio has no samples.");
  return audio;
}

/// Runs `action`, and has a Failure name `source`, and be forgiven if the table is permissive.
template <typename Action>
void WithSourceInErrors(const std::string& source, const ReadSpecifier& specifier,
                        Action&& action) {
  try {
    action();
  } catch (const Failure& failure) {
    const std::string message = fmt::format("{}: {}", source, failure.what());
    if (specifier.permissive) throw Skip(failure.reason(), "{}", message);
    throw Failure(failure.reason(), "{}", message);
  }
}

}  // namespace

std::string AudioSourceOf(const Location& location) {
  if (location.range.empty()) return location.input;
  return fmt::format("{}[{}]", location.input, location.range);
}

Tally ForEachRecording(const std::string& rspecifier,
                       const std::function<void(const std::string& key, const Audio&)>& action) {
  const ReadSpecifier specifier = ReadSpecifier::Parse(rspecifier);
  if (!specifier.is_script) {
    return ForEachEntry<Audio>(rspecifier, [&](const std::string& key, const Audio& audio) {
      WithSourceInErrors(rspecifier, specifier, [&] { action(key, RequireSamples(audio)); });
    });
  }
  Tally tally;
  Progress progress;
  for (TableCursor script(rspecifier); script.Next();) {
    if (progress.Due()) progress.Show(script.Fraction(), tally.Summary());
    const std::string place = script.Place(true);
    const std::string source = AudioSourceOf(script.location());
    std::optional<Audio> audio;
    try {
      WithSourceInErrors(source, specifier, [&] {
        At(place, [&] { action(script.key(), RequireSamples(audio.emplace(OpenAudio(source)))); });
      });
      tally.CountDone();
    } catch (const Skip& skip) {
      if (audio || !specifier.permissive) {
        tally.CountSkipped(script.key(), skip);
      } else {
        Warn("{}: {}", place, skip.what());
        tally.CountUnreadable(1);
      }
    } catch (const Error& error) {
      if (audio || !specifier.permissive) throw;
      Warn("{}", error.what());
      tally.CountUnreadable(1);
    }
  }
  tally.RequireEnough(rspecifier);
  return tally;
}

RecordingTable::RecordingTable(const std::string& rspecifier)
    : name_(rspecifier), specifier_(ReadSpecifier::Parse(rspecifier)) {
  if (!specifier_.is_script) {
    archive_.emplace(rspecifier);
    return;
  }
  for (TableCursor script(rspecifier); script.Next();) {
    if (!sources_.emplace(script.key(), AudioSourceOf(script.location())).second) {
      throw Error("{}: this id occurs twice. utils/fix_data_dir.sh removes repeats.",
                  script.Place(true));
    }
  }
}

void RecordingTable::With(const std::string& key, const std::function<void(const Audio&)>& action) {
  if (key != last_key_) {
    last_key_ = key;
    last_audio_ = {};
    last_skip_ = nullptr;
    try {
      last_audio_ = Open(key);
    } catch (const Skip&) {
      last_skip_ = std::current_exception();
    }
  }
  const auto source = sources_.find(key);
  WithSourceInErrors(source == sources_.end() ? key : source->second, specifier_, [&] {
    if (last_skip_) std::rethrow_exception(last_skip_);
    action(last_audio_);
  });
}

Audio RecordingTable::Open(const std::string& key) {
  const auto source = sources_.find(key);
  const Audio* held = archive_ ? archive_->Find(key) : nullptr;
  if (held != nullptr) return RequireSamples(*held);
  if (source == sources_.end()) {
    throw Skip("without a recording", "{} gives no audio for {}.", name_, key);
  }
  try {
    Audio audio = OpenAudio(source->second);
    RequireSamples(audio).RequireEnd();
    return audio;
  } catch (const Skip&) {
    throw;
  } catch (const Error& error) {
    if (specifier_.permissive) throw Skip("unreadable", "{}", error.what());
    throw Error("{}: {}: {}", specifier_.input, key, error.what());
  }
}

}  // namespace ossicle
