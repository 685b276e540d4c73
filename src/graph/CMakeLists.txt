# OpenFst installs neither a CMake package nor a pkg-config file.
find_path(OPENFST_INCLUDE_DIR fst/fst.h REQUIRED)
find_library(OPENFST_LIBRARY fst REQUIRED)
add_library(OpenFst::fst UNKNOWN IMPORTED GLOBAL)
set_target_properties(OpenFst::fst PROPERTIES
  IMPORTED_LOCATION ${OPENFST_LIBRARY}
  INTERFACE_INCLUDE_DIRECTORIES ${OPENFST_INCLUDE_DIR}
  INTERFACE_LINK_LIBRARIES "${CMAKE_DL_LIBS}")

ossicle_library(USES lang lm HIDES OpenFst::fst)
