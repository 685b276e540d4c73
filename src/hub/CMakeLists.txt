# Only their headers are used here: shared-library.h says why they are not linked.
pkg_check_modules(curl REQUIRED libcurl)
pkg_check_modules(crypto REQUIRED libcrypto)

ossicle_library(USES base HIDES io ${CMAKE_DL_LIBS})
target_include_directories(ossicle_hub SYSTEM PRIVATE ${curl_INCLUDE_DIRS} ${crypto_INCLUDE_DIRS})
target_compile_definitions(ossicle_hub PRIVATE OSSICLE_VERSION="${PROJECT_VERSION}"
  OSSICLE_CURL_FOLDER="${curl_LIBDIR}" OSSICLE_CRYPTO_FOLDER="${crypto_LIBDIR}")
