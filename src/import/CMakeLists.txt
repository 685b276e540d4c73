find_package(nlohmann_json REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash>=0.8)

ossicle_library(USES model HIDES hub nlohmann_json::nlohmann_json PkgConfig::xxhash)

# Converted models are cached under a hash of the code that computes their weights, so that no
# version number can be forgotten.
set(converter network-plan.cc parakeet.cc pretrained-model.cc pretrained-tensors.cc wav2vec2.cc)
set(hashes "")
foreach(source IN LISTS converter)
  file(SHA256 ${CMAKE_CURRENT_SOURCE_DIR}/${source} hash)
  string(APPEND hashes ${hash})
endforeach()
string(SHA256 hash ${hashes})
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${converter})
set_source_files_properties(pretrained-model.cc PROPERTIES
  COMPILE_DEFINITIONS OSSICLE_CONVERTER_HASH="${hash}")
