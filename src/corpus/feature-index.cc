#include "corpus/feature-index.h"

#include "base/progress.h"
#include "io/table-reader.h"

namespace ossicle {
namespace {

FeatureEntry IndexEntry(TableCursor& cursor, LocationOpener& opener, ScratchArchive& scratch,
                        bool copy_all) {
  const auto copied = [&](const Matrix& features) {
    return FeatureEntry{cursor.key(), scratch.Add(features), {features.rows(), features.cols()}};
  };
  if (cursor.specifier().is_script) {
    const Location& location = cursor.location();
    if (copy_all || location.input.ends_with('|')) return copied(ReadAt<Matrix>(opener, location));
    const MatrixShape shape = ReadMatrixShape(opener.Open(location.input));
    return {cursor.key(), location, location.range.empty() ? shape : shape.Within(location.range)};
  }

  Input& archive = cursor.archive();
  const Location location = LocationIn(archive);
  const Matrix features = Codec<Matrix>::Read(archive.stream());
  if (copy_all || !archive.Seekable()) return copied(features);
  return {cursor.key(), location, {features.rows(), features.cols()}};
}

}  // namespace

void FeatureEntry::PutIn(Packet& packet) const {
  packet.Put(key).Put(location.input).Put(location.range).Put(shape);
  packet.Put(clip.source).Put(clip.channel).Put(clip.first).Put(clip.count);
}

FeatureEntry FeatureEntry::TakeFrom(Packet& packet) {
  return {packet.Take<std::string>(),
          {packet.Take<std::string>(), packet.Take<std::string>()},
          packet.Take<MatrixShape>(),
          {packet.Take<std::string>(), packet.Take<int>(), packet.Take<int64_t>(),
           packet.Take<int64_t>()}};
}

Location LocationIn(const Input& archive) {
  const std::optional<FileOffset> part = FileOffset::Parse(archive.name());
  return {fmt::format("{}:{}", part ? part->path : archive.name(), archive.Tell()), ""};
}

FeatureIndex IndexFeatures(const std::string& rspecifier, ScratchArchive& scratch, bool copy_all) {
  FeatureIndex index;
  LocationOpener opener;
  Progress progress;
  for (TableCursor cursor(rspecifier); cursor.Next();) {
    try {
      index.entries.push_back(IndexEntry(cursor, opener, scratch, copy_all));
    } catch (const Error& error) {
      if (!cursor.specifier().permissive) throw Error("{}: {}", cursor.Place(false), error.what());
      Warn("{}: {}", cursor.Place(false), error.what());
      index.skipped.CountUnreadable(1);
      if (!cursor.specifier().is_script) break;
    }
    if (progress.Due()) {
      progress.Show(cursor.Fraction(), fmt::format("{} indexed", index.entries.size()));
    }
  }
  scratch.Finish();
  return index;
}

}  // namespace ossicle
