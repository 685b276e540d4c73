find_package(nlohmann_json REQUIRED)

ossicle_library(USES checkpoint corpus gpu HIDES score nlohmann_json::nlohmann_json)
