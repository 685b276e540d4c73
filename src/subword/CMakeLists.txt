# No program may link OpenFst too: both define FLAGS_help, and it would crash as it exits.
pkg_check_modules(sentencepiece REQUIRED IMPORTED_TARGET GLOBAL sentencepiece)

ossicle_library(USES lang HIDES PkgConfig::sentencepiece)
