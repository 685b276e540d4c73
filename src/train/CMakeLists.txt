find_package(nlohmann_json REQUIRED)

ossicle_library(train
  SOURCES averager.cc batch-plan.cc changed-settings.cc checkpoint.cc corpus.cc epoch-plan.cc
          feature-index.cc job.cc launch.cc learner.cc learning-check.cc loader.cc memory-trial.cc
          optimizer.cc reporter.cc resume.cc run-lock.cc schedule.cc snapshot.cc speed.cc spool.cc
          stepper.cc stop-signal.cc synchronizer.cc train-state.cc trainer.cc trainer-options.cc
  USES ossicle_net
  HIDES ossicle_score nlohmann_json::nlohmann_json)
