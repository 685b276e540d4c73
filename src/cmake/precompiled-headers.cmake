# Parsing the standard library is nearly half of a build, so it is done once. `make lint` does
# without, and so finds the files that forget an #include. A precompiled header brings its own
# optimisation flags, and GCC silently prefers them, so a file that has others must do without too.

set(standard_headers algorithm array atomic charconv chrono cmath condition_variable cstring deque
  filesystem fstream functional future limits map memory mutex numbers numeric optional set span
  sstream string string_view thread tuple unordered_map unordered_set variant vector fmt/format.h
  fmt/ranges.h)

# ossicle_precompile(NAME [header...])
#
# Makes a target of those headers and the standard ones, for others to REUSE_FROM.
function(ossicle_precompile name)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  file(CONFIGURE OUTPUT ${source} CONTENT "")
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE fmt::fmt Threads::Threads)
  set(headers ${standard_headers} ${ARGN})
  list(TRANSFORM headers REPLACE ".+" "<\\0>")
  target_precompile_headers(${name} PRIVATE ${headers})
endfunction()

find_package(fmt REQUIRED)
ossicle_precompile(standard-headers)
