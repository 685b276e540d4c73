find_package(Boost CONFIG REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash>=0.8)

ossicle_library(USES feat lang layers HIDES Boost::headers PkgConfig::xxhash)
