ossicle_programs(normalize-text USES ossicle_io)
ossicle_programs(analyze-counts prepare-labels USES ossicle_data)
ossicle_programs(prune-ngram-lm train-ngram-lm USES ossicle_data ossicle_lm)
ossicle_programs(arpa2fst compile-ctc-graph make-flat-graph prepare-lang USES ossicle_graph)
