find_package(nlohmann_json REQUIRED)

ossicle_library(USES gpu model prefix wfst HIDES nlohmann_json::nlohmann_json)
