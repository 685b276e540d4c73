set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI COMPONENTS CXX)
if(NOT MPI_CXX_FOUND)
  message(WARNING "MPI was not found, so train-ctc-parallel is left out.")
  return()
endif()

ossicle_library(parallel SOURCES mpi-synchronizer.cc watchdog.cc
  USES ossicle_train
  HIDES MPI::MPI_CXX)
