find_package(ZLIB REQUIRED)

ossicle_library(USES feat lang layers HIDES ZLIB::ZLIB)
