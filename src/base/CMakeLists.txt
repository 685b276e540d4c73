find_package(Boost CONFIG REQUIRED COMPONENTS program_options)
pkg_check_modules(icu REQUIRED IMPORTED_TARGET GLOBAL icu-uc>=66)

ossicle_library(USES fmt::fmt Threads::Threads HIDES Boost::program_options PkgConfig::icu)
target_compile_definitions(ossicle_base PRIVATE OSSICLE_VERSION="${PROJECT_VERSION}")
