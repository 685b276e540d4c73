#include "checkpoint/checkpoint-part.h"

#include <utility>

#include "base/error.h"
#include "base/file-guard.h"
#include "base/text.h"
#include "checkpoint/checkpoint.h"
#include "import/open-model.h"

namespace ossicle {
namespace {

std::string PathOf(const CheckpointParts& parts, int rank) {
  return fmt::format("{}{}{}", parts.checkpoint_path, kPartMark, rank);
}

}  // namespace

void CheckpointParts::Write(int rank, SharedFloats moments) const {
  ModelFile file;
  file.AddText(kPartsIdKey, id);
  file.AddFloats(MomentsName(rank), std::move(moments));
  AllowReplacing(PathOf(*this, rank));  // If there is one, its checkpoint was passed over.
  file.Write(PathOf(*this, rank), /*binary=*/true);
}

SharedFloats CheckpointParts::Read(int rank) const {
  const ModelFile file = OpenModelFile(PathOf(*this, rank));
  SharedFloats moments = file.Floats(MomentsName(rank));
  if (Trim(file.Text(kPartsIdKey)) == id && !moments.empty()) return moments;
  throw Error("{} belongs to another checkpoint or rank.", PathOf(*this, rank));
}

}  // namespace ossicle
