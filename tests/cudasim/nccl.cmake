# The simulated plug-in loads this in place of NCCL, and never the real one.
set_source_files_properties(${back_end}/nccl-communicator.cc PROPERTIES COMPILE_DEFINITIONS
  OSSICLE_NCCL_LIBRARY="${CMAKE_CURRENT_BINARY_DIR}/nccl/libnccl.so.2")
find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
if(NOT NCCL_INCLUDE_DIR)
  return()
endif()

add_library(simulated-nccl SHARED nccl.cc nccl-clique.cc)
target_include_directories(simulated-nccl SYSTEM PUBLIC ${NCCL_INCLUDE_DIR})
target_include_directories(simulated-plugin SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
target_link_libraries(simulated-nccl PUBLIC cudasim PRIVATE fmt::fmt)
set_target_properties(simulated-nccl PROPERTIES
  OUTPUT_NAME nccl SOVERSION 2 LIBRARY_OUTPUT_DIRECTORY nccl)
add_dependencies(simulated-plugin simulated-nccl)

add_executable(nccl-test nccl-test.cc)
target_link_libraries(nccl-test PRIVATE simulated-nccl GTest::gmock GTest::gtest_main)
target_compile_options(nccl-test PRIVATE -O0)
gtest_discover_tests(nccl-test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
  PROPERTIES ENVIRONMENT OPENBLAS_NUM_THREADS=1)
add_dependencies(unit-tests nccl-test)
