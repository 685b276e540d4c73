find_package(ZLIB REQUIRED)

ossicle_library(USES base HIDES ZLIB::ZLIB)
