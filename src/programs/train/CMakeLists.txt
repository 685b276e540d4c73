ossicle_programs(train-ctc USES train)
if(OSSICLE_HAS_MPI)
  ossicle_programs(train-ctc-parallel USES parallel train)
endif()
