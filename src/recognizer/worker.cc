#include "recognizer/worker.h"

#include <new>
#include <utility>

#include "base/error.h"

namespace ossicle {

std::vector<Matrix> Worker::Forward(std::vector<Matrix> normalized) {
  try {
    return scorer.Forward(std::move(normalized));
  } catch (const std::bad_alloc&) {
    throw Error("out of memory on {}. Lower --num-threads or --window-seconds.",
                device->Description());
  }
}

Matrix Worker::Forward(Matrix normalized) {
  std::vector<Matrix> batch;
  batch.push_back(std::move(normalized));
  return std::move(Forward(std::move(batch)).front());
}

}  // namespace ossicle
