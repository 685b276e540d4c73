pkg_check_modules(icu_i18n REQUIRED IMPORTED_TARGET GLOBAL icu-i18n>=66)

ossicle_library(USES lang model HIDES PkgConfig::icu_i18n)
