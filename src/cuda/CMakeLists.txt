# The CUDA plug-in, lib/libossicle-cuda.so. No program links it: the one that wants a GPU loads it.

ossicle_declare_uses(USES device)

set(OSSICLE_CUDA AUTO CACHE STRING "Build the CUDA plug-in: AUTO (if nvcc works), ON or OFF")
set_property(CACHE OSSICLE_CUDA PROPERTY STRINGS AUTO ON OFF)
set(OSSICLE_CUDA_ARCHITECTURES "" CACHE STRING
    "Compute capabilities to build for, such as 80;90. Empty is all that nvcc knows from 70 on.")

string(TOUPPER "${OSSICLE_CUDA}" wanted)
# nvcc's code cannot be sanitized; the simulator's copy of it is.
if(NOT wanted OR (wanted STREQUAL "AUTO" AND OSSICLE_SANITIZE))
  return()
endif()

macro(give_up reason)
  if(NOT wanted STREQUAL "AUTO")
    message(FATAL_ERROR "OSSICLE_CUDA=${OSSICLE_CUDA}, but ${reason}")
  endif()
  message(WARNING "Building without the CUDA plug-in, since ${reason}")
  return()
endmacro()

find_package(CUDAToolkit QUIET)
if(NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE)
  if(wanted STREQUAL "AUTO")
    message(STATUS "No nvcc, so no CUDA plug-in")
    return()
  endif()
  give_up("nvcc was not found. Put it on the PATH, or set CUDAToolkit_ROOT.")
endif()
if(CUDAToolkit_VERSION VERSION_LESS 12)
  give_up("${CUDAToolkit_NVCC_EXECUTABLE} is CUDA ${CUDAToolkit_VERSION}, and 12 is the least.")
endif()
if(NOT TARGET CUDA::cublas)
  give_up("the CUDA toolkit of ${CUDAToolkit_NVCC_EXECUTABLE} lacks cuBLAS.")
endif()

# nvcc must use our compiler for its host code, and refuses one that is newer than it knows.
if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
if(NOT CMAKE_CUDA_HOST_COMPILER)
  set(CMAKE_CUDA_HOST_COMPILER ${CMAKE_CXX_COMPILER})
  if(DEFINED ENV{CUDAHOSTCXX})
    set(CMAKE_CUDA_HOST_COMPILER $ENV{CUDAHOSTCXX})
  endif()
endif()
execute_process(
  COMMAND ${CMAKE_CUDA_COMPILER} -ccbin ${CMAKE_CUDA_HOST_COMPILER} -x cu -E /dev/null
  RESULT_VARIABLE failed OUTPUT_QUIET ERROR_VARIABLE complaint)
if(failed)
  give_up("nvcc does not work with ${CMAKE_CUDA_HOST_COMPILER}. Name a compiler that it accepts \
with CMAKE_CUDA_HOST_COMPILER. It said:\n${complaint}")
endif()

execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-arch OUTPUT_VARIABLE known)
string(REGEX MATCHALL "[0-9]+" known "${known}")
string(REGEX REPLACE "[ ,]+" ";" architectures "${OSSICLE_CUDA_ARCHITECTURES}")
foreach(architecture IN LISTS architectures)
  if(architecture MATCHES "^[0-9]+" AND NOT CMAKE_MATCH_0 IN_LIST known)
    list(JOIN known " " known)
    message(FATAL_ERROR "OSSICLE_CUDA_ARCHITECTURES names ${architecture}, but CUDA "
                        "${CUDAToolkit_VERSION} builds only for ${known}. INSTALL lists the cards.")
  endif()
endforeach()
if(NOT architectures)
  # Code for X.0 runs on every X.Y. The last also goes in as PTX, for cards that are newer still.
  foreach(architecture 70 75 80 90 100 120)
    if(architecture IN_LIST known)
      list(APPEND architectures ${architecture}-real)
    endif()
  endforeach()
  list(TRANSFORM architectures REPLACE "-real" "" AT -1)
endif()

set(CMAKE_CUDA_ARCHITECTURES ${architectures})
enable_language(CUDA)
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_STANDARD_REQUIRED ON)
set(CMAKE_CUDA_EXTENSIONS OFF)
# CMake before 3.25.2 does not know that nvcc has this.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)

# The project's flags are for the host compiler, and not all suit what nvcc generates.
get_directory_property(host_options COMPILE_OPTIONS)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "")
# Warning 554 takes no account of the constraint on BasicTensor's conversion.
set(nvcc_options --extended-lambda --expt-relaxed-constexpr -Wno-deprecated-gpu-targets
                 -diag-suppress=554 -Xptxas=--warn-on-spills,--warn-on-local-memory-usage)
if(OSSICLE_WERROR)
  list(APPEND nvcc_options -Werror=all-warnings -Xptxas=--warning-as-error)
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cc *.cu)
add_library(ossicle-cuda MODULE ${sources})
target_compile_options(ossicle-cuda PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${host_options}>"
                                            "$<$<COMPILE_LANGUAGE:CUDA>:${nvcc_options}>")
target_link_libraries(ossicle-cuda PRIVATE ossicle_device CUDA::cudart_static CUDA::cublas)
# NCCL is loaded at run time, so only its header is needed, and that is optional.
find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
if(NCCL_INCLUDE_DIR)
  target_include_directories(ossicle-cuda SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
endif()
# cuDNN is loaded at run time, so only its headers are wanted.
find_path(CUDNN_INCLUDE_DIR cudnn.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
if(CUDNN_INCLUDE_DIR)
  target_include_directories(ossicle-cuda SYSTEM PRIVATE ${CUDNN_INCLUDE_DIR})
endif()
target_link_options(ossicle-cuda PRIVATE LINKER:--no-undefined)
set_target_properties(ossicle-cuda PROPERTIES
  CUDA_RUNTIME_LIBRARY None
  CXX_VISIBILITY_PRESET hidden
  CUDA_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_dependencies(programs ossicle-cuda)
install(TARGETS ossicle-cuda DESTINATION lib)
