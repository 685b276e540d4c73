#include "hub/repository.h"

#include <chrono>
#include <exception>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "base/timer.h"
#include "hub/client.h"
#include "hub/digest.h"
#include "hub/partial-file.h"

namespace ossicle {
namespace {

using State = RemoteFile::State;

/// Every model has this file, so its headers tell the commit of a branch.
constexpr const char* kProbe = "config.json";

constexpr std::string_view kStandInPrefix = "000000000000000000000000";
constexpr int64_t kLeastBytesToAnnounce = 10'000'000;

std::string StandInCommit() {
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  return fmt::format("{}{:016x}", kStandInPrefix, now.count());
}

}  // namespace

HubRepository::HubRepository(std::string_view name, HubSettings settings)
    : name_(HubName::Parse(name)),
      settings_(std::move(settings)),
      cache_(settings_.cache, name_.id) {
  if (settings_.offline) settings_.refresh = false;
}

HubRepository::~HubRepository() {
  if (!moves_ref_ || std::uncaught_exceptions() > 0) return;
  try {
    cache_.WriteRef(name_.revision, commit_);
  } catch (const Error& error) {
    Warn("{} stays at its old commit: {}", name_.ToString(), error.what());
  }
}

HubClient& HubRepository::Client() {
  if (settings_.offline) {
    throw HubUnavailable(
        "HF_HUB_OFFLINE forbids downloading it. Run once without that variable, or set "
        "HF_HUB_CACHE to a cache that has the model.");
  }
  if (!client_) client_ = std::make_unique<HubClient>(name_, settings_);
  return *client_;
}

const std::string& HubRepository::commit() {
  if (commit_.empty()) commit_ = At(name_.ToString(), [&] { return ResolveRevision(); });
  return commit_;
}

std::string HubRepository::ResolveRevision() {
  if (IsCommit(name_.revision)) return name_.revision;
  const std::optional<std::string> known = cache_.ReadRef(name_.revision);
  if (known && !settings_.refresh) return *known;

  RemoteFile probe;
  try {
    probe = Client().Lookup(name_.revision, kProbe);
  } catch (const HubUnavailable& error) {
    if (known) throw Error("cannot refresh it: {}", error.what());
    throw Error("it is not in {}, and cannot be fetched: {}", settings_.cache, error.what());
  }
  if (probe.state == State::kNoRevision) {
    throw Error("{} has no branch, tag or commit \"{}\" of this model. Check what follows the @.",
                Client().origin(), name_.revision);
  }
  if (probe.state == State::kNotFound) {
    throw Error("{} has no such model, or none with a {}. Check the name's spelling.",
                Client().origin(), kProbe);
  }
  std::string commit = probe.commit.empty() ? StandInCommit() : probe.commit;
  if (!known) return cache_.ClaimRef(name_.revision, commit);
  moves_ref_ = commit != *known;
  return commit;
}

RemoteFile HubRepository::LookupAtCommit(const std::string& file, bool retry) {
  const bool stand_in = commit_.starts_with(kStandInPrefix);
  RemoteFile remote = Client().Lookup(stand_in ? name_.revision : commit_, file, retry);
  const bool may_lack_commit =
      remote.state == State::kNoRevision || remote.state == State::kNotFound;
  // Some mirrors know a model by its branch alone.
  if (may_lack_commit && !stand_in && name_.revision != commit_) {
    remote = Client().Lookup(name_.revision, file, retry);
  }
  const bool other_commit = !stand_in && !remote.commit.empty() && remote.commit != commit_;
  // With a commit for a revision, no probe has yet shown that the model is there.
  const bool no_model = remote.state == State::kNotFound && file == kProbe;
  if (remote.state == State::kNoRevision || other_commit || no_model) {
    throw Error("{} does not have commit {} of this model. {}", Client().origin(), commit_,
                name_.revision == commit_
                    ? "Check the name, and what follows the @."
                    : "Run once with OSSICLE_HUB_REFRESH=1 to take the one that it has.");
  }
  return remote;
}

std::string HubRepository::Download(const RemoteFile& file) {
  // An ETag that is no checksum never names a file: two files may share it, and it may hold a "/".
  std::string blob = file.checksum;
  if (blob.empty()) {
    const std::string identity = fmt::format("{}/{}/{}", commit_, file.name, file.validator);
    blob = Digest(Digest::Kind::kSha256).Update(identity).Finish();
  }
  const CacheLock lock(cache_.LockPath(blob), fmt::format("{} of {}", file.name, name_.ToString()));
  if (const std::optional<std::string> path = cache_.Find(commit_, file.name)) return *path;

  std::error_code ignored;
  if (!std::filesystem::is_regular_file(cache_.BlobPath(blob), ignored)) {
    if (file.checksum.empty() && !std::exchange(warned_unchecked_, true)) {
      Warn("{} gives no checksum for {}, so damage to it would go unnoticed.", Client().origin(),
           file.name);
    }
    PartialFile partial(cache_.BlobPath(blob + ".incomplete"));
    if (file.size >= kLeastBytesToAnnounce) {
      Log("Downloading {} of {} ({}{}) to {}.", file.name, name_.ToString(),
          FormatBytes(*file.size),
          partial.size() > 0 ? fmt::format(", {} done before", FormatBytes(partial.size())) : "",
          settings_.cache);
    }
    blob = Client().Download(file, partial);
    partial.Rename(cache_.BlobPath(blob));
  }
  return cache_.Link(commit_, file.name, blob);
}

std::optional<std::string> HubRepository::Fetch(const std::string& file) {
  if (!IsContainedPath(file)) {
    throw Error("{}: \"{}\" is not the name of a file within the model's folder.", name_.ToString(),
                Excerpt(file));
  }
  if (std::optional<std::string> path = cache_.Find(commit(), file)) return path;

  // A mirror's 404 may pass, so a mark is not believed while it could be what withholds a model.
  const bool has_weights = cache_.HasWeights(commit_);
  const bool believes_marks = settings_.offline || (has_weights && !settings_.refresh);
  if (believes_marks && cache_.IsMarkedAbsent(commit_, file)) return std::nullopt;

  // Nobody asks for a shard or an adapter on the chance that there is one.
  const bool is_part = file.ends_with(".safetensors") && file != "model.safetensors";
  const bool may_do_without = has_weights && !is_part && !has_downloaded_ && !settings_.refresh;
  if (may_do_without && !doubt_.empty()) return std::nullopt;

  return At(name_.ToString(), [&]() -> std::optional<std::string> {
    RemoteFile remote;
    const Timer timer;
    try {
      remote = LookupAtCommit(file, /*retry=*/!may_do_without);
    } catch (const HubUnavailable& error) {
      if (!may_do_without) {
        throw Error("{} is not in {}, and cannot be fetched: {}", file, settings_.cache,
                    error.what());
      }
      doubt_ = fmt::format("The cache may hold only a part of the model: {}", error.what());
      if (timer.Seconds() > 1) {
        Warn(
            "the hub does not answer, so {} is taken as the cache has it. Set HF_HUB_OFFLINE=1 to "
            "start without this wait.",
            name_.ToString());
      }
      return std::nullopt;
    }
    if (remote.state != State::kPresent) {
      cache_.MarkAbsent(commit_, file);
      return std::nullopt;
    }
    has_downloaded_ = true;
    return Download(remote);
  });
}

}  // namespace ossicle
