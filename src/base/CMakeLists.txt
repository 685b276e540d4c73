find_package(fmt REQUIRED)
find_package(Boost CONFIG REQUIRED COMPONENTS program_options)
pkg_check_modules(icu REQUIRED IMPORTED_TARGET GLOBAL icu-uc>=66)

ossicle_library(base
  SOURCES file-guard.cc line-reader.cc log.cc normalizer.cc options.cc progress.cc punctuation.cc tally.cc
          text-decoder.cc text.cc thread-pool.cc tool.cc unicode.cc
  USES fmt::fmt Threads::Threads
  HIDES Boost::program_options PkgConfig::icu)
target_compile_definitions(ossicle_base PRIVATE OSSICLE_VERSION="${PROJECT_VERSION}")
