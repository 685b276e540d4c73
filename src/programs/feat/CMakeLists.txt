ossicle_programs(compute-fbank-feats compute-mfcc-feats compute-spectrogram-feats
                 SHARING feature-tool.cc USES feat)
ossicle_programs(add-deltas apply-cmvn compare-feature-configs compute-cmvn-stats splice-feats
                 subsample-feats USES feat)
ossicle_programs(compute-kaldi-pitch-feats process-kaldi-pitch-feats USES feat)
ossicle_programs(extract-segments wav-to-duration USES audio)
ossicle_programs(copy-feats copy-int-vector copy-matrix feat-to-dim feat-to-len paste-feats
                 USES io)
ossicle_programs(compute-model-feats USES feat import)
