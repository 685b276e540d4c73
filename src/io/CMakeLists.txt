find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)

ossicle_library(USES base HIDES nlohmann_json::nlohmann_json ZLIB::ZLIB)
