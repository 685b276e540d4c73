ossicle_library(data
  SOURCES labels.cc lang.cc lexicon-entries.cc lexicon.cc symbol-table.cc
          text-config.cc units.cc word-match.cc
  USES ossicle_io)
