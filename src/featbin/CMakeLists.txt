# What several of the programs have in common.
ossicle_library(featbin SOURCES feature-tool.cc USES ossicle_feat)

ossicle_programs(compute-fbank-feats compute-mfcc-feats compute-spectrogram-feats
  USES ossicle_featbin)
ossicle_programs(add-deltas apply-cmvn compare-feature-configs compute-cmvn-stats extract-segments
                 splice-feats subsample-feats wav-to-duration
  USES ossicle_feat)
ossicle_programs(copy-feats copy-int-vector copy-matrix feat-to-dim feat-to-len USES ossicle_io)
