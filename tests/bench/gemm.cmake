# gemm.sh names the folder in which tools/install-peer.sh put oneDNN and OpenBLAS.
set(OSSICLE_GEMM_PEERS "" CACHE PATH "Where the benchmark of products finds oneDNN and OpenBLAS")
if(OSSICLE_GEMM_PEERS)
  add_executable(gemm-bench EXCLUDE_FROM_ALL bench/gemm-bench.cc)
  target_include_directories(gemm-bench SYSTEM PRIVATE ${OSSICLE_GEMM_PEERS}/include)
  target_link_directories(gemm-bench PRIVATE ${OSSICLE_GEMM_PEERS}/lib)
  target_link_libraries(gemm-bench PRIVATE ossicle_cpu dnnl openblas)
  set_target_properties(gemm-bench PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endif()
