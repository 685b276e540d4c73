#include "io/npy-matrix.h"

#include <array>
#include <cmath>
#include <cstdint>
#include <istream>
#include <limits>
#include <string>
#include <vector>

#include "base/text.h"
#include "io/binary.h"
#include "io/matrix-codec.h"

namespace ossicle {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

/// The Python dictionary that describes the array.
std::string ReadHeader(std::istream& stream) {
  const auto magic = ReadRaw<std::array<char, kMagic.size()>>(stream);
  if (std::string_view(magic.data(), magic.size()) != kMagic) {
    throw Error("this is neither a Kaldi matrix nor a NumPy .npy file.");
  }
  const auto version = ReadRaw<std::array<uint8_t, 2>>(stream);
  const size_t size = version[0] == 1 ? ReadRaw<uint16_t>(stream) : ReadRaw<uint32_t>(stream);
  const std::vector<char> header = ReadArray<char>(stream, size);
  return {header.begin(), header.end()};
}

/// What stands between the next `open` and `close` after `key`.
std::string_view Field(std::string_view header, std::string_view key, char open, char close) {
  constexpr size_t kNowhere = std::string_view::npos;
  const size_t colon = header.find(':', header.find(key));
  const size_t begin = header.find(open, colon);
  const size_t end = begin == kNowhere ? kNowhere : header.find(close, begin + 1);
  if (end == kNowhere) throw Error("its NumPy header has no {}. The file is damaged.", key);
  return Trim(header.substr(begin + 1, end - begin - 1));
}

MatrixShape ParseShape(std::string_view text) {
  std::vector<int> sizes;
  for (const std::string_view size : Split(text, ',')) {
    if (!Trim(size).empty()) sizes.push_back(Parse<int>(Trim(size), "a NumPy dimension"));
  }
  if (sizes.size() == 3 && (sizes[0] == 1 || sizes[1] == 1)) {
    sizes.erase(sizes.begin() + (sizes[0] == 1 ? 0 : 1));
  }
  if (sizes.size() != 2) {
    throw Error("the array's shape is ({}). Save one utterance a file, as frames by units.", text);
  }
  const MatrixShape shape{sizes[0], sizes[1]};
  shape.Check();
  return shape;
}

float FromHalf(uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  float size = exponent == 0 ? std::ldexp(static_cast<float>(fraction), -24)
                             : std::ldexp(static_cast<float>(1024 + fraction), exponent - 25);
  if (exponent == 31) {
    size = fraction == 0 ? std::numeric_limits<float>::infinity() : std::nanf("");
  }
  return bits >> 15 == 0 ? size : -size;
}

std::vector<float> ReadValues(std::istream& stream, std::string_view type, size_t count) {
  if (type == "<f4") return ReadArray<float>(stream, count);
  std::vector<float> values;
  if (type == "<f8") {
    for (const double value : ReadArray<double>(stream, count)) {
      values.push_back(static_cast<float>(value));
    }
  } else if (type == "<f2") {
    for (const uint16_t bits : ReadArray<uint16_t>(stream, count)) values.push_back(FromHalf(bits));
  } else {
    throw Error("the array's type is {}. Save it with .astype('float32').", Excerpt(type));
  }
  return values;
}

}  // namespace

bool AtNpyFile(std::istream& stream) {
  return stream.rdbuf()->sgetc() == static_cast<unsigned char>(kMagic[0]);
}

Matrix ReadNpyMatrix(std::istream& stream) {
  const std::string header = ReadHeader(stream);
  const auto [rows, cols] = ParseShape(Field(header, "shape", '(', ')'));
  std::vector<float> values =
      ReadValues(stream, Field(header, "descr", '\'', '\''), static_cast<size_t>(rows) * cols);
  if (Field(header, "fortran_order", ':', ',') != "True") return {rows, cols, std::move(values)};
  Matrix matrix(rows, cols);
  for (size_t i = 0; i < values.size(); ++i) {
    matrix(static_cast<int>(i % rows), static_cast<int>(i / rows)) = values[i];
  }
  return matrix;
}

}  // namespace ossicle
