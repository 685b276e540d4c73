ossicle_library(lm
  SOURCES arpa-reader.cc arpa-writer.cc entropy-pruning.cc held-out-filter.cc kneser-ney.cc ngram-model.cc
          ngram-walker.cc sentences.cc
  USES ossicle_io)
