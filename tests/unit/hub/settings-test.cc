#include "hub/settings.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <vector>

#include "support/files.h"

namespace ossicle {
namespace {

/// The settings in an environment of just these "NAME=VALUE".
HubSettings SettingsWith(std::vector<const char*> variables) {
  variables.push_back("HOME=/home/ann");
  variables.push_back(nullptr);
  struct Swap {
    ~Swap() { environ = saved; }
    char** saved = environ;
  } swap;
  environ = const_cast<char**>(variables.data());
  return HubSettings::FromEnvironment();
}

TEST(HubSettingsTest, TheCacheIsWhereHuggingfaceHubHasIt) {
  EXPECT_EQ(SettingsWith({}).cache, "/home/ann/.cache/huggingface/hub");
  EXPECT_EQ(SettingsWith({"XDG_CACHE_HOME=/x"}).cache, "/x/huggingface/hub");
  EXPECT_EQ(SettingsWith({"XDG_CACHE_HOME=/x", "HF_HOME=/h"}).cache, "/h/hub");
  EXPECT_EQ(SettingsWith({"HF_HOME=/h", "HF_HUB_CACHE=/c"}).cache, "/c");
  EXPECT_EQ(SettingsWith({"HF_HOME=~/h", "HF_HUB_CACHE="}).cache, "/home/ann/h/hub");
  EXPECT_EQ(SettingsWith({"S=/s", "HF_HUB_CACHE=$S/a${S}b/$UNSET/${S/$"}).cache,
            "/s/a/sb/$UNSET/${S/$");
}

TEST(HubSettingsTest, TheTokenIsInAVariableOrAFile) {
  EXPECT_EQ(SettingsWith({"HF_TOKEN= hf_a\n"}).ReadToken(), "hf_a");
  EXPECT_EQ(SettingsWith({"HF_HOME=/h", "HF_HUB_CACHE=/c"}).token_file, "/h/token");
  EXPECT_EQ(SettingsWith({"HF_TOKEN_PATH=~/t"}).token_file, "/home/ann/t");
  EXPECT_EQ(SettingsWith({"HF_TOKEN=hf_a", "HF_HUB_DISABLE_IMPLICIT_TOKEN=1"}).ReadToken(), "");
}

TEST(HubSettingsTest, TheTokenMayBeSavedAsPowerShellSavesText) {
  const TemporaryFolder folder;
  HubSettings settings;
  settings.token_file = folder.Path("token");
  EXPECT_EQ(settings.ReadToken(), "");
  folder.Write("token", {"\xFF\xFEh\0f\0_\0a\0\r\0\n\0", 14});
  EXPECT_EQ(settings.ReadToken(), "hf_a");
}

TEST(HubSettingsTest, ReadsSwitchesTimeoutsAndCertificates) {
  EXPECT_TRUE(SettingsWith({"HF_HUB_OFFLINE=Yes"}).offline);
  EXPECT_FALSE(SettingsWith({"HF_HUB_OFFLINE=0"}).offline);
  EXPECT_TRUE(SettingsWith({"OSSICLE_HUB_REFRESH=1"}).refresh);
  EXPECT_EQ(SettingsWith({"HF_ENDPOINT=http://mirror/hf//"}).endpoint, "http://mirror/hf");
  EXPECT_EQ(SettingsWith({"REQUESTS_CA_BUNDLE=/ca.pem"}).ca_file, "/ca.pem");
  EXPECT_EQ(SettingsWith({"HF_HUB_DOWNLOAD_TIMEOUT=30"}).stall_seconds, 30);
  EXPECT_EQ(SettingsWith({"HF_HUB_ETAG_TIMEOUT=9999999999"}).lookup_seconds, 86400);
  EXPECT_THAT(ErrorOf([] { SettingsWith({"HF_HUB_ETAG_TIMEOUT=soon"}); }),
              testing::HasSubstr("HF_HUB_ETAG_TIMEOUT"));
}

}  // namespace
}  // namespace ossicle
