find_package(nlohmann_json REQUIRED)

ossicle_library(USES model HIDES import nlohmann_json::nlohmann_json)
