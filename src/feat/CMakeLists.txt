pkg_check_modules(sndfile REQUIRED IMPORTED_TARGET GLOBAL sndfile)
pkg_check_modules(mpg123 REQUIRED IMPORTED_TARGET GLOBAL libmpg123>=1.27)
pkg_check_modules(soxr REQUIRED IMPORTED_TARGET GLOBAL soxr)
pkg_check_modules(feat_highway REQUIRED IMPORTED_TARGET GLOBAL libhwy)

ossicle_library(feat
  SOURCES
    # Recordings
    audio.cc audio-file.cc audio-joiner.cc audio-table.cc byte-store.cc container.cc downmix.cc
    ffmpeg.cc mpeg-decoder.cc ogg-pages.cc resampler.cc sndfile-decoder.cc wav-clip.cc
    # From samples to frames
    feature-computer.cc feature-config.cc feature-options.cc feature-stream.cc frame-kernel.cc
    frame-plan.cc
    # From frames to a network's input
    augment.cc band-levels.cc cmvn.cc deltas.cc frames.cc pause-filter.cc pauses.cc pipeline.cc
    music-detector.cc splice-locator.cc steady-sound.cc
  USES ossicle_io
  HIDES PkgConfig::sndfile PkgConfig::mpg123 PkgConfig::soxr PkgConfig::feat_highway)

# At -O2, GCC leaves a loop over a row scalar unless it knows the row's length.
target_compile_options(ossicle_feat PRIVATE -ftree-vectorize)
