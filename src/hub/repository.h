#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "hub/cache.h"
#include "hub/name.h"
#include "hub/settings.h"

namespace ossicle {

class HubClient;
struct RemoteFile;

/// A model on the Hugging Face Hub, seen through the cache that Python's huggingface_hub keeps.
///
/// All its files come from one commit. A branch is looked up once and then stays at that commit
/// until HubSettings::refresh asks again, so a model that is in the cache costs no request, and
/// gives the same results tomorrow. Any number of processes may fetch one model at once. One object
/// serves one thread.
class HubRepository {
 public:
  /// `name` is "hf:OWNER/NAME[@REVISION]". Nothing is read or requested yet.
  explicit HubRepository(std::string_view name,
                         HubSettings settings = HubSettings::FromEnvironment());

  /// Moves a refreshed branch to its new commit, unless an exception is in flight. Until then the
  /// old commit, whose files are whole, stays in use.
  ~HubRepository();
  HubRepository(const HubRepository&) = delete;
  HubRepository& operator=(const HubRepository&) = delete;

  /// "OWNER/NAME".
  const std::string& id() const { return name_.id; }

  /// 40 hexadecimal digits. Where a mirror gives no commit, this is a stand-in that begins with 24
  /// zeros, and is new after each refresh.
  const std::string& commit();

  /// The path of `file` in the cache, downloaded if need be, or nothing if the model has no such
  /// file. Other programs fill the cache without noting what a model lacks. So when the hub cannot
  /// be asked, a snapshot that has weights is taken to be whole, but for its shards and adapters.
  /// Any other is an Error.
  std::optional<std::string> Fetch(const std::string& file);

  /// Empty, unless Fetch has called a file absent without the hub's word for it. Then it is a
  /// sentence to add to an error about a missing file.
  const std::string& doubt() const { return doubt_; }

 private:
  HubClient& Client();
  std::string ResolveRevision();
  RemoteFile LookupAtCommit(const std::string& file, bool retry);
  std::string Download(const RemoteFile& file);

  HubName name_;
  HubSettings settings_;
  HubCache cache_;
  std::unique_ptr<HubClient> client_;
  std::string commit_;
  std::string doubt_;
  bool moves_ref_ = false;
  bool has_downloaded_ = false;
  bool warned_unchecked_ = false;
};

}  // namespace ossicle
