# A test that links this can load the simulated plug-in from the path OSSICLE_SIMULATED_PLUGIN and
# include cudasim/control.h. Where the simulator cannot be built, that macro is not defined.
add_library(ossicle_simulator INTERFACE)

find_package(CUDAToolkit 12 QUIET)
find_package(Boost CONFIG QUIET COMPONENTS context)
find_package(fmt REQUIRED)
pkg_check_modules(openblas QUIET IMPORTED_TARGET openblas)
find_path(CUDASIM_CUBLAS_HEADERS cublas_v2.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
if(NOT CUDAToolkit_FOUND OR NOT CUDASIM_CUBLAS_HEADERS OR NOT TARGET Boost::context
   OR NOT openblas_FOUND)
  add_test(NAME cudasim COMMAND echo
           "The simulator needs CUDA's headers, Boost.Context and OpenBLAS.")
  set_tests_properties(cudasim PROPERTIES SKIP_REGULAR_EXPRESSION needs)
  return()
endif()

set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
cmake_path(GET CMAKE_CURRENT_SOURCE_DIR PARENT_PATH tests_folder)

add_library(cudasim SHARED
  cublas.cc fault.cc fibre.cc footprint.cc lanes.cc ledger.cc machine.cc memory.cc pages.cc
  runtime-devices.cc runtime-memory.cc runtime-streams.cc simulator.cc streams.cc tensor-cores.cc)
target_include_directories(cudasim PUBLIC ${tests_folder})
target_include_directories(cudasim SYSTEM PUBLIC
  ${CUDAToolkit_INCLUDE_DIRS} ${CUDASIM_CUBLAS_HEADERS})
target_link_libraries(cudasim PRIVATE Boost::context fmt::fmt PkgConfig::openblas ${CMAKE_DL_LIBS})
target_compile_options(cudasim PRIVATE -fno-semantic-interposition)
# Versioned symbols keep the real plug-in from calling these, should one program load both.
target_link_options(cudasim PRIVATE LINKER:--default-symver LINKER:--no-undefined)

# Found through LD_LIBRARY_PATH, as the driver's own would be.
add_library(simulated-nvml SHARED machine.cc nvml.cc)
target_include_directories(simulated-nvml PRIVATE ${tests_folder})
set_target_properties(simulated-nvml PROPERTIES
  OUTPUT_NAME nvidia-ml SOVERSION 1 CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY driver)
add_dependencies(ossicle_simulator simulated-nvml)
add_dependencies(test-aids simulated-nvml)

# Compiles a target's sources as the simulator's, .cu files among them.
function(cudasim_compile target)
  get_target_property(kernels ${target} SOURCES)
  list(FILTER kernels INCLUDE REGEX "\\.cu$")
  set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX)
  target_compile_options(${target} PRIVATE
    "SHELL:-include ${CMAKE_CURRENT_SOURCE_DIR}/cudasim.h" -Wno-unknown-pragmas -fno-strict-aliasing)
  target_link_libraries(${target} PRIVATE cudasim)
endfunction()

add_executable(cudasim-test simulator-test.cu)
cudasim_compile(cudasim-test)
target_link_libraries(cudasim-test PRIVATE GTest::gmock GTest::gtest_main)
target_compile_options(cudasim-test PRIVATE -O0)
# A death test forks, which wants a process without OpenBLAS's threads.
gtest_discover_tests(cudasim-test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
  PROPERTIES ENVIRONMENT OPENBLAS_NUM_THREADS=1)
add_dependencies(unit-tests cudasim-test)

set(back_end ${PROJECT_SOURCE_DIR}/cuda)
file(GLOB back_end_sources CONFIGURE_DEPENDS ${back_end}/*.cu ${back_end}/*.cc)
add_library(simulated-plugin MODULE ${back_end_sources})
cudasim_compile(simulated-plugin)
target_link_libraries(simulated-plugin PRIVATE ossicle_device)
target_link_options(simulated-plugin PRIVATE LINKER:--no-undefined)
# clang-tidy meets these sources in the real plug-in.
set_target_properties(simulated-plugin PROPERTIES
  OUTPUT_NAME ossicle-cuda CXX_VISIBILITY_PRESET hidden EXPORT_COMPILE_COMMANDS OFF)

# The simulated plug-in loads this in place of cuDNN, and never the real one.
set_source_files_properties(${back_end}/cudnn-attention.cc PROPERTIES COMPILE_DEFINITIONS
  OSSICLE_CUDNN_LIBRARY="${CMAKE_CURRENT_BINARY_DIR}/cudnn/libcudnn.so.9")
find_path(CUDNN_INCLUDE_DIR cudnn.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
if(EXISTS ${CUDNN_INCLUDE_DIR}/cudnn_graph.h)
  file(STRINGS ${CUDNN_INCLUDE_DIR}/cudnn_graph.h has_attention REGEX SDPA_FWD_SEQ_LEN_QDESC)
endif()
if(has_attention)
  add_library(simulated-cudnn SHARED cudnn.cc cudnn-descriptors.cc)
  target_include_directories(simulated-cudnn SYSTEM PRIVATE ${CUDNN_INCLUDE_DIR})
  target_include_directories(simulated-plugin SYSTEM PRIVATE ${CUDNN_INCLUDE_DIR})
  target_link_libraries(simulated-cudnn PRIVATE cudasim fmt::fmt)
  set_target_properties(simulated-cudnn PROPERTIES
    OUTPUT_NAME cudnn SOVERSION 9 LIBRARY_OUTPUT_DIRECTORY cudnn)
  add_dependencies(simulated-plugin simulated-cudnn)
endif()

include(nccl.cmake)

target_link_libraries(ossicle_simulator INTERFACE cudasim)
target_compile_definitions(ossicle_simulator INTERFACE
  OSSICLE_SIMULATED_PLUGIN="$<TARGET_FILE:simulated-plugin>")
add_dependencies(ossicle_simulator simulated-plugin)
add_dependencies(test-aids simulated-plugin)
add_dependencies(unit-tests simulated-plugin)

# Measuring a kernel's bytes borrows GCC's ThreadSanitizer hooks, which no real sanitizer can share.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU" OR OSSICLE_SANITIZE)
  return()
endif()

add_library(access-hooks OBJECT access-hooks.cc)
target_link_libraries(access-hooks PRIVATE cudasim)
set_target_properties(access-hooks PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)

# cudasim_measure(TARGET KERNEL...): gives it those .cu files, with every load and store reported.
function(cudasim_measure target)
  add_library(${target}-kernels OBJECT ${ARGN})
  cudasim_compile(${target}-kernels)
  target_compile_options(${target}-kernels PRIVATE
    -fsanitize=thread --param=tsan-instrument-func-entry-exit=0)
  set_target_properties(${target}-kernels PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden EXPORT_COMPILE_COMMANDS OFF)
  target_link_libraries(${target} PRIVATE ${target}-kernels access-hooks cudasim)
endfunction()

add_executable(ledger-test ledger-test.cc)
cudasim_measure(ledger-test measured-kernels.cu)
target_link_libraries(ledger-test PRIVATE GTest::gtest_main)
target_compile_options(ledger-test PRIVATE -O0)
gtest_discover_tests(ledger-test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
add_dependencies(unit-tests ledger-test)

# The simulated plug-in again, with the same host code.
add_library(measured-plugin MODULE "$<FILTER:$<TARGET_OBJECTS:simulated-plugin>,EXCLUDE,[.]cu[.]o$>")
list(FILTER back_end_sources INCLUDE REGEX "\\.cu$")
cudasim_measure(measured-plugin ${back_end_sources})
target_link_libraries(measured-plugin-kernels PRIVATE ossicle_device)
target_link_libraries(measured-plugin PRIVATE ossicle_device)
target_link_options(measured-plugin PRIVATE LINKER:--no-undefined)
add_dependencies(measured-plugin simulated-plugin)

add_executable(estimate-step EXCLUDE_FROM_ALL ../bench/estimate-step.cc)
target_link_libraries(estimate-step PRIVATE ossicle_train cudasim)
target_compile_definitions(estimate-step PRIVATE
  OSSICLE_MEASURED_PLUGIN="$<TARGET_FILE:measured-plugin>")
set_target_properties(estimate-step PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_dependencies(estimate-step measured-plugin)
add_dependencies(test-aids estimate-step)
add_dependencies(benchmarks estimate-step)
