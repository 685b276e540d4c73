#include "audio/ogg-pages.h"

#include <array>
#include <string>

namespace ossicle {
namespace {

constexpr int kPageHeaderSize = 27;
constexpr uint64_t kFirstPage = 2;
constexpr uint64_t kLastPage = 4;
constexpr int kFullSegment = 255;  // A packet goes on after one.

/// At 48 kHz, by section 3.1 of RFC 6716.
int64_t OpusSamples(const ByteView& packet) {
  constexpr std::array<int64_t, 4> kSilk = {480, 960, 1920, 2880};
  const uint64_t toc = packet.ReadUint(0, 1);
  const uint64_t config = toc >> 3;
  const int64_t frame = config < 12   ? kSilk[config % 4]
                        : config < 16 ? kSilk[config % 2]
                                      : int64_t{120} << config % 4;
  const std::array<uint64_t, 4> frames = {1, 2, 2, packet.ReadUint(1, 1) & 0x3F};
  return frame * static_cast<int64_t>(frames[toc & 3]);
}

}  // namespace

OggLink ReadOggLink(const ByteView& bytes) {
  const ByteView codec_header = bytes.From(kPageHeaderSize + 1);
  const bool is_opus = codec_header.Matches(0, "OpusHead");
  const int64_t most_vorbis_samples = (int64_t{1} << (codec_header.ReadUint(28, 1) >> 4)) / 2;
  OggLink link;
  bool in_first_pages = true;
  bool in_packet = false;
  int64_t last_packet = 0;
  int64_t clock = 0;
  int64_t samples = 0;  // Of the packets since the clock was last given.
  while (bytes.Matches(link.end, "OggS")) {
    const ByteView page = bytes.From(link.end);
    const uint64_t flags = page.ReadUint(5, 1);
    const bool is_first = (flags & kFirstPage) != 0;
    link.is_finished = (flags & kLastPage) != 0 || (is_first && !in_first_pages);
    if (is_first && !in_first_pages) break;
    in_first_pages = is_first;
    link.num_streams += is_first ? 1 : 0;

    const auto segments = static_cast<int64_t>(page.ReadUint(kPageHeaderSize - 1, 1));
    link.end += kPageHeaderSize + segments;
    for (const unsigned char size : page.ReadString(kPageHeaderSize, segments)) {
      if (!in_packet) {
        last_packet = is_opus ? OpusSamples(bytes.From(link.end)) : most_vorbis_samples;
        samples += last_packet;
      }
      in_packet = size == kFullSegment;
      link.end += size;
    }
    const auto granule = static_cast<int64_t>(page.ReadUint(6, 8));
    if (granule < 0) continue;
    // A stream may be joined at any time, so the first that it gives is no gap.
    link.has_gaps |= clock > 0 && granule - clock > samples;
    clock = granule;
    samples = in_packet ? last_packet : 0;
  }
  return link;
}

}  // namespace ossicle
