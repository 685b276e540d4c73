ossicle_library(score
  SOURCES edit-distance.cc error-report.cc tokens.cc transcripts.cc word-error-rate.cc
  USES ossicle_io)
