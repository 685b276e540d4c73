#include "io/temporary-file.h"

#include <gtest/gtest.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/xattr.h>

#include <filesystem>

#include "support/files.h"

namespace ossicle {
namespace {

namespace fs = std::filesystem;

constexpr const char* kAccessList = "system.posix_acl_access";

/// Lets one other user read, and not the file's group, though its mode then shows as 640.
bool LetOneUserRead(const std::string& path, const char* attribute) {
  constexpr auto kNobody = static_cast<uint32_t>(ACL_UNDEFINED_ID);
  const struct {
    posix_acl_xattr_header header = {POSIX_ACL_XATTR_VERSION};
    posix_acl_xattr_entry entries[5] = {{ACL_USER_OBJ, ACL_READ | ACL_WRITE, kNobody},
                                        {ACL_USER, ACL_READ, 1234},
                                        {ACL_GROUP_OBJ, 0, kNobody},
                                        {ACL_MASK, ACL_READ, kNobody},
                                        {ACL_OTHER, 0, kNobody}};
  } list;
  return setxattr(path.c_str(), attribute, &list, sizeof(list), 0) == 0;
}

std::string AccessListOf(const std::string& path) {
  std::string list(256, '\0');
  list.resize(std::max<ssize_t>(0, getxattr(path.c_str(), kAccessList, list.data(), list.size())));
  return list;
}

TEST(TemporaryFileTest, AReplacedFileKeepsItsAccessListAndGainsNone) {
  const TemporaryFolder folder;
  const std::string listed = folder.Write("listed", "old");
  const std::string plain = folder.Write("plain", "old");
  if (!LetOneUserRead(listed, kAccessList)) GTEST_SKIP() << "this file system has no access lists";
  const std::string list = AccessListOf(listed);
  TemporaryFile(listed).Rename();
  EXPECT_EQ(fs::file_size(listed), 0);
  EXPECT_EQ(AccessListOf(listed), list);

  ASSERT_TRUE(LetOneUserRead(folder.Path("."), "system.posix_acl_default"));
  TemporaryFile(plain).Rename();
  EXPECT_EQ(AccessListOf(plain), "");
}

TEST(TemporaryFileTest, AScratchFileIsItsOwnersAlone) {
  const TemporaryFolder folder;
  const TemporaryFile file(folder.Write("scratch", "public"), TemporaryFile::Access::kPrivate);
  EXPECT_EQ(fs::status(file.path()).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

}  // namespace
}  // namespace ossicle
