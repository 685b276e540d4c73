find_package(nlohmann_json REQUIRED)

ossicle_library(USES checkpoint corpus gpu parallel HIDES import score nlohmann_json::nlohmann_json)
