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
  const int64_t offset = archive.Tell();
  const Matrix features = Codec<Matrix>::Read(archive.stream());
  if (copy_all || !archive.Seekable()) return copied(features);
  const std::optional<FileOffset> part = FileOffset::Parse(archive.name());
  return {cursor.key(),
          {fmt::format("{}:{}", part ? part->path : archive.name(), offset), ""},
          {features.rows(), features.cols()}};
}

}  // namespace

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
      ++index.num_unreadable;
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
