#include "audio/audio.h"

#include <gmock/gmock.h>
#include <sndfile.h>

#include <cmath>
#include <cstring>
#include <filesystem>
#include <sstream>

#include "audio/audio-file.h"
#include "audio/downmix.h"
#include "audio/wav-clip.h"
#include "base/tally.h"
#include "support/audio-files.h"
#include "support/files.h"
#include "support/matrices.h"
#include "support/signals.h"

namespace ossicle {
namespace {

using testing::HasSubstr;

SampleSink AppendTo(Samples& samples) {
  return [&](std::span<const float> piece) {
    samples.insert(samples.end(), piece.begin(), piece.end());
  };
}

Samples Decoded(const Audio& audio, int64_t first = 0) {
  Samples samples;
  audio.Cut(first, audio.num_samples()).Decode(AppendTo(samples));
  return samples;
}

/// Interleaves the channels as a float file, and returns the signal that features would be made of.
Samples Mono(const std::vector<Samples>& channels) {
  Samples all;
  for (size_t i = 0; i < channels[0].size(); ++i) {
    for (const Samples& channel : channels) all.push_back(channel[i]);
  }
  Samples mono;
  DecodeMono(FromBytes(Encode(all, kWavFloat, 16000, channels.size())), AppendTo(mono));
  return mono;
}

Samples Scaled(Samples samples, float factor) {
  for (float& x : samples) x *= factor;
  return samples;
}

Samples Joined(Samples first, const Samples& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string WithSizes(std::string wav, uint32_t riff_size, uint32_t data_size) {
  std::memcpy(&wav[4], &riff_size, 4);
  std::memcpy(&wav[wav.find("data") + 4], &data_size, 4);
  return wav;
}

double RelativeError(const Samples& found, const Samples& expected) {
  double error = 0;
  double power = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    error += std::pow(found.at(i) - expected[i], 2);
    power += std::pow(expected[i], 2);
  }
  return std::sqrt(error / power);
}

TEST(AudioTest, EveryFormatIsReadOnThe16BitScale) {
  const Samples chord = Chord(16000);
  const std::pair<int, double> formats_and_errors[] = {
      {kWav16, 0},
      {SF_FORMAT_WAV | SF_FORMAT_FLOAT, 0},
      {SF_FORMAT_FLAC | SF_FORMAT_PCM_16, 0},
      {SF_FORMAT_NIST | SF_FORMAT_PCM_16, 0},
      {SF_FORMAT_AIFF | SF_FORMAT_PCM_16, 0},
      {SF_FORMAT_RF64 | SF_FORMAT_PCM_16, 0},
      {SF_FORMAT_WAVEX | SF_FORMAT_PCM_24, 1e-5},
      {SF_FORMAT_WAV | SF_FORMAT_PCM_32, 1e-5},
      {SF_FORMAT_WAV | SF_FORMAT_PCM_U8, 0.03},
      {SF_FORMAT_WAV | SF_FORMAT_ULAW, 0.03},
      {SF_FORMAT_NIST | SF_FORMAT_ULAW, 0.03},
      {SF_FORMAT_OGG | SF_FORMAT_OPUS, 0.2},
      {SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III, 0.2},
  };
  for (const auto& [format, error] : formats_and_errors) {
    SCOPED_TRACE(fmt::format("format {:#x}", format));
    const Audio audio = FromBytes(Encode(chord, format));
    EXPECT_EQ(audio.sample_rate(), 16000);
    EXPECT_EQ(audio.Seconds(), 1);
    EXPECT_LE(RelativeError(Decoded(audio), chord), error);
    EXPECT_LE(RelativeError(Decoded(audio, 9001), {chord.begin() + 9001, chord.end()}), error);
  }
}

TEST(AudioTest, JumpingIntoLossyAudioGivesTheSameSamples) {
  for (const int format :
       {SF_FORMAT_WAV | SF_FORMAT_GSM610, SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III}) {
    const Audio audio = FromBytes(Encode(TestSignal(40000), format));
    const Samples all = Decoded(audio);
    EXPECT_LT(RelativeError(Decoded(audio, 30001), {all.begin() + 30001, all.end()}), 1e-5);
  }
}

TEST(AudioTest, WavOfUnknownLengthRunsToTheEndOfTheStream) {
  const Samples signal = TestSignal(50000);
  const std::pair<uint32_t, uint32_t> sizes[] = {{0, 0},
                                                 {36, 0},
                                                 {0x7FFFF024, 0x7FFFF000},
                                                 {0xFFFFFFFF, 0xFFFFFFFF},
                                                 {0xFFFFFFFF, 0},
                                                 {44, 0},
                                                 {4132, 4096},
                                                 {100036, 4096}};
  for (const auto& [riff_size, data_size] : sizes) {
    const Audio audio = FromBytes(WithSizes(Encode(signal), riff_size, data_size));
    EXPECT_EQ(Decoded(audio), signal);
  }
}

TEST(AudioTest, WavEndsAfterItsTrailingTags) {
  const std::string tags("LIST\4\0\0\0INFO", 12);
  for (const Samples& signal : {Samples{}, Samples{1, 2, 3}}) {
    const std::string wav = Encode(signal) + tags;
    std::istringstream stream(WithSizes(wav, wav.size() - 8, 2 * signal.size()) + "next");
    EXPECT_EQ(Decoded(Codec<Audio>::Read(stream)), signal);
    EXPECT_EQ(stream.get(), 'n');
  }
}

constexpr int kFormatsWithLengths[] = {kWav16,
                                       kWav16 | SF_ENDIAN_BIG,
                                       SF_FORMAT_RF64 | SF_FORMAT_PCM_16,
                                       SF_FORMAT_W64 | SF_FORMAT_PCM_16,
                                       SF_FORMAT_AIFF | SF_FORMAT_PCM_16,
                                       SF_FORMAT_AU | SF_FORMAT_PCM_16,
                                       SF_FORMAT_CAF | SF_FORMAT_PCM_16,
                                       SF_FORMAT_NIST | SF_FORMAT_PCM_16,
                                       SF_FORMAT_FLAC | SF_FORMAT_PCM_16,
                                       SF_FORMAT_OGG | SF_FORMAT_VORBIS,
                                       SF_FORMAT_OGG | SF_FORMAT_OPUS,
                                       SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III};

TEST(AudioTest, AFileThatWasCutShortIsAFailure) {
  for (const int format : kFormatsWithLengths) {
    SCOPED_TRACE(fmt::format("format {:#x}", format));
    const std::string whole = Encode(TestSignal(80000), format);
    EXPECT_NO_THROW(FromBytes(whole).RequireEnd());
    EXPECT_THROW(FromBytes(whole.substr(0, whole.size() * 3 / 4)).RequireEnd(), Failure);
  }
}

TEST(AudioTest, JoinedFilesGiveTheSamplesOfEach) {
  for (const int format : kFormatsWithLengths) {
    SCOPED_TRACE(fmt::format("format {:#x}", format));
    const std::string first = Encode(TestSignal(20000), format);
    const std::string second = Encode(Chord(16000), format);
    EXPECT_LT(MaxDifference(Decoded(FromBytes(first + second)),
                            Joined(Decoded(FromBytes(first)), Decoded(FromBytes(second)))),
              0.01);
  }
  const std::string tag = "TAG" + std::string(125, ' ');
  const std::string streamed = WithSizes(Encode(Chord(16000)), ~0U, ~0U);
  EXPECT_EQ(Decoded(FromBytes(Encode({1, 2}) + tag + streamed + streamed)),
            Joined({1, 2}, Joined(Chord(16000), Chord(16000))));
  const Audio two_rates = FromBytes(Encode(Chord(16000)) + Encode(Chord(8000), kWav16, 8000));
  EXPECT_LT(RelativeError(Decoded(two_rates, 16000), Chord(16000)), 0.02);
}

TEST(AudioTest, TagsAndPaddingAreNotSamples) {
  const Samples signal = Chord(16000);
  const std::string text(1000, 'x');
  const std::string id3 = std::string("ID3\3\0\0\0\0\7\x68", 10) + text;
  for (const std::string& tail : {std::string("LIST\xE8\3\0\0", 8) + text, id3,
                                  std::string(1000, '\0'), std::string("\xFF\xFF")}) {
    EXPECT_EQ(Decoded(FromBytes(Encode(signal) + tail)), signal);
  }
  const Audio flac = FromBytes(id3 + Encode(signal, SF_FORMAT_FLAC | SF_FORMAT_PCM_16) + "TAG" +
                               text.substr(0, 125));
  flac.RequireEnd();
  EXPECT_EQ(Decoded(flac), signal);
}

TEST(AudioTest, WavMayPass4Gigabytes) {
  const TemporaryFolder folder;
  const std::string path = folder.Write("long", WithSizes(Encode({1, 2}), ~0U, ~0U));
  std::filesystem::resize_file(path, 44 + (int64_t{1} << 32) + 2000);
  EXPECT_EQ(OpenAudio(path).num_samples(), (int64_t{1} << 31) + 1000);
}

TEST(AudioTest, DamagedSamplesAreSkipped) {
  const std::string flac = Encode(TestSignal(50000), SF_FORMAT_FLAC | SF_FORMAT_PCM_16);
  EXPECT_THROW(Decoded(FromBytes(flac.substr(0, flac.size() / 2))), Skip);
  EXPECT_THROW(Decoded(FromBytes(std::string(flac).replace(flac.size() / 2, 100, 100, 0))), Skip);
  EXPECT_THROW(Decoded(FromBytes(Encode({1, NAN}, SF_FORMAT_WAV | SF_FORMAT_FLOAT))), Skip);
}

TEST(AudioTest, AnAbsurdRateAndTextAreRefused) {
  EXPECT_THAT(ErrorOf([] { FromBytes(Encode(Chord(16000), kWav16, 1)); }), HasSubstr("of 1 Hz"));
  EXPECT_THAT(ErrorOf([] { FromBytes("<html>Not found</html>"); }), HasSubstr("begins \"<html>"));
}

TEST(AudioTest, ClipIs16BitWavWhosePeaksAreNotCut) {
  const Audio stereo =
      FromBytes(Encode({1, 10, 2, 4000.6F, 3, -20000, 4, 65536}, kWavFloat, 8000, 2));
  std::ostringstream wav;
  WavClip(stereo.Channel(1).Cut(1, 2)).Write(wav);
  WavClip(stereo.Channel(1).Cut(2, 2)).Write(wav);
  EXPECT_EQ(wav.str(),
            Encode({4001, -20000}, kWav16, 8000) + Encode({-10000, 32767}, kWav16, 8000));
}

TEST(DownmixTest, OneSignalComesOutAsItIsWhereverItLies) {
  const Samples voice = Chord(16000);
  const Samples none(voice.size());
  for (const std::vector<Samples>& channels :
       std::vector<std::vector<Samples>>{{voice, voice},
                                         {none, voice},
                                         {voice, Scaled(voice, -1)},
                                         {none, none, voice, none, none, none}}) {
    EXPECT_LT(MaxDifference(Mono(channels), voice), 0.01);
  }
}

TEST(DownmixTest, ASpeakerOnEachChannelIsHeard) {
  const Samples voice = Chord(16000);
  const Samples none(voice.size());
  EXPECT_LT(MaxDifference(Mono({Joined(voice, none), Joined(none, voice)}),
                          Scaled(Joined(voice, voice), std::sqrt(0.5F))),
            1);
}

TEST(DownmixTest, QuietAudioComesToOneLevelDespitePausesAndClicks) {
  const Samples voice = Chord(16000);
  const Samples raised = Mono({Scaled(voice, 0.01F)});
  EXPECT_GT(std::ranges::max(raised), 4000);
  Samples pause(160000);
  pause[5000] = 30000;
  const Samples padded = Mono({Joined(Scaled(voice, 0.003F), pause)});
  EXPECT_LT(RelativeError(padded, raised), 0.01);
  EXPECT_EQ(padded.back(), 0);
}

TEST(DownmixTest, OrdinaryAnd16BitAudioKeepTheirLevel) {
  const Samples ordinary = Scaled(Chord(16000), 0.7F);
  EXPECT_EQ(Mono({ordinary}), ordinary);
  Samples whole = Scaled(Chord(16000), 0.01F);
  for (float& x : whole) x = std::round(x);
  EXPECT_EQ(Mono({whole}), whole);
}

TEST(AudioTest, UnusualHeadersFromOtherProgramsAreRead) {
  if (TestData("").empty()) GTEST_SKIP() << "OSSICLE_TEST_DATA is not set";
  const auto read = [](const char* name) { return OpenAudio(TestData("audio-formats/") + name); };
  for (const char* name : {"hound/pcmwaveformat-16bit-44100Hz-mono.wav",
                           "hound/waveformatex-16bit-44100Hz-mono.wav"}) {
    EXPECT_EQ(Decoded(read(name)), (Samples{2, -3, 5, -7})) << name;
  }
  EXPECT_EQ(read("lhotse/stereo.sph").num_channels(), 2);
  for (const auto& file :
       std::filesystem::recursive_directory_iterator(TestData("audio-formats"))) {
    if (file.path().extension() != ".wav") continue;
    SCOPED_TRACE(file.path());
    EXPECT_NO_THROW(EXPECT_FALSE(Decoded(OpenAudio(file.path())).empty()));
  }
}

}  // namespace
}  // namespace ossicle
