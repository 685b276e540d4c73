#include "gpu/gpu-lock.h"

#include <pwd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <string_view>

#include "base/error.h"

namespace ossicle {
namespace {

class Address {
 public:
  /// Every version must spell this alike, or jobs of two versions would meet on a GPU.
  Address(const std::string& uuid, int slot) {
    std::string name = fmt::format("ossicle/{}/{}", uuid, slot);
    const char* place = std::getenv("OSSICLE_GPU_LOCKS");
    if (place != nullptr && *place != '\0') {
      name += fmt::format("/{:x}", std::hash<std::string_view>()(place));
    }
    // The zero byte before it makes a name abstract.
    size_ = offsetof(sockaddr_un, sun_path) + 1 +
            name.copy(address_.sun_path + 1, sizeof address_.sun_path - 1);
  }

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }
  socklen_t size() const { return size_; }

 private:
  sockaddr_un address_ = {AF_UNIX, {}};
  socklen_t size_;
};

std::string UserName(uid_t user) {
  passwd entry;
  passwd* found = nullptr;
  char buffer[4096];
  getpwuid_r(user, &entry, buffer, sizeof buffer, &found);
  return found != nullptr ? found->pw_name : fmt::format("user {}", user);
}

}  // namespace

GpuLock::GpuLock() : socket_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  if (socket_ < 0) throw Error("no socket can be made to lock a GPU: {}.", std::strerror(errno));
}

GpuLock::~GpuLock() {
  if (socket_ >= 0) close(socket_);
}

std::optional<GpuLock> GpuLock::TryTake(const std::string& uuid, int slot) {
  const Address address(uuid, slot);
  GpuLock lock;
  // Nothing is ever accepted. Listening only lets the kernel tell others who we are.
  if (bind(lock.socket_, address.get(), address.size()) == 0 && listen(lock.socket_, 1024) == 0) {
    return lock;
  }
  if (errno == EADDRINUSE) return std::nullopt;
  throw Error("{} cannot be locked: {}.", uuid, std::strerror(errno));
}

std::optional<std::string> GpuLock::Holder(const std::string& uuid, int slot) {
  const Address address(uuid, slot);
  const GpuLock probe;
  const bool connected = connect(probe.socket_, address.get(), address.size()) == 0;
  if (!connected && errno == ECONNREFUSED) return std::nullopt;
  // A holder that was asked too often answers no more, and one in a container has no number here.
  ucred peer = {};
  socklen_t size = sizeof peer;
  if (connected) getsockopt(probe.socket_, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  if (peer.pid == 0) return "another process";
  return fmt::format("process {} of {}", peer.pid, UserName(peer.uid));
}

}  // namespace ossicle
