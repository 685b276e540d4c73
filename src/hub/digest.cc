#include "hub/digest.h"

#include <fmt/ranges.h>
#include <openssl/evp.h>
#include <openssl/opensslv.h>

#include <array>

#include "base/error.h"
#include "hub/shared-library.h"

namespace ossicle {
namespace {

struct CryptoLibrary {
  SharedLibrary library{fmt::format("libcrypto.so.{}", OPENSSL_SHLIB_VERSION),
                        OSSICLE_CRYPTO_FOLDER};
  OSSICLE_LIBRARY_FUNCTION(EVP_MD_CTX_new);
  OSSICLE_LIBRARY_FUNCTION(EVP_MD_CTX_free);
  OSSICLE_LIBRARY_FUNCTION(EVP_sha1);
  OSSICLE_LIBRARY_FUNCTION(EVP_sha256);
  OSSICLE_LIBRARY_FUNCTION(EVP_DigestInit);
  OSSICLE_LIBRARY_FUNCTION(EVP_DigestUpdate);
  OSSICLE_LIBRARY_FUNCTION(EVP_DigestFinal);
};

const CryptoLibrary& Crypto() {
  static const CryptoLibrary kLibrary;
  return kLibrary;
}

void Check(bool succeeded) {
  if (!succeeded) throw Error("OpenSSL cannot compute a checksum. Check its configuration.");
}

}  // namespace

Digest::Digest(Kind kind) : context_(Crypto().EVP_MD_CTX_new(), Crypto().EVP_MD_CTX_free) {
  const EVP_MD* method = kind == Kind::kSha1 ? Crypto().EVP_sha1() : Crypto().EVP_sha256();
  Check(context_ && Crypto().EVP_DigestInit(context_.get(), method) == 1);
}

Digest& Digest::Update(std::string_view bytes) {
  Check(Crypto().EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1);
  return *this;
}

std::string Digest::Finish() {
  std::array<unsigned char, EVP_MAX_MD_SIZE> bytes{};
  unsigned size = 0;
  Check(Crypto().EVP_DigestFinal(context_.get(), bytes.data(), &size) == 1);
  return fmt::format("{:02x}", fmt::join(bytes.begin(), bytes.begin() + size, ""));
}

}  // namespace ossicle
