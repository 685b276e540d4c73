find_package(nlohmann_json REQUIRED)

ossicle_library(transcribe
  SOURCES output-folder.cc transcriber.cc transcript.cc word-finder.cc
  USES ossicle_net ossicle_decode
  HIDES nlohmann_json::nlohmann_json)
