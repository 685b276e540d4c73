# cmake -DSOURCE=FOLDER -DRULES=FILE -P check-layering.cmake
#
# Fails if a library includes a header of one that its CMakeLists.txt does not lead to. The linker
# alone would miss inline functions and types. ossicle_write_layering_rules writes the rules.
cmake_minimum_required(VERSION 3.22)
include(${RULES})

# The named libraries, and all that their headers expose.
function(reach result)
  set(reached)
  set(pending ${ARGN})
  while(pending)
    list(POP_FRONT pending library)
    if(NOT library IN_LIST reached)
      list(APPEND reached ${library})
      list(APPEND pending ${${library}_USES})
    endif()
  endwhile()
  set(${result} ${reached} PARENT_SCOPE)
endfunction()

foreach(library IN LISTS LIBRARIES)
  reach(for_headers ${library})
  reach(for_sources ${library} ${${library}_HIDES})
  file(GLOB files RELATIVE ${SOURCE} ${SOURCE}/${library}/*)
  foreach(file IN LISTS files)
    set(allowed ${for_sources})
    if(file MATCHES "\\.(h|cuh)$")
      set(allowed ${for_headers})
    endif()
    file(STRINGS ${SOURCE}/${file} includes REGEX "^#include \"[^/]+/")
    list(TRANSFORM includes REPLACE "^#include \"([^/]+)/.*" "\\1")
    list(REMOVE_ITEM includes ${allowed})
    foreach(used IN LISTS includes)
      message(SEND_ERROR "${file} may not include ${used}/. See ${library}/CMakeLists.txt.")
    endforeach()
  endforeach()
endforeach()
