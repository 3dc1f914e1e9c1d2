mote_library(learn
  SOURCES calibration.cpp checkpoint.cpp compute.cpp corrector.cpp episode.cpp estimates.cpp fine_tuning.cpp fused_operations.cpp
          fused_springs.cpp job.cpp jump_lessons.cpp jump_samples.cpp linear_fit.cpp network.cpp objective.cpp
          optimizer.cpp physical_terms.cpp plain_operations.cpp rollout_lessons.cpp sharing.cpp
          spring_fit.cpp stretches.cpp survey.cpp tensor_features.cpp tensor_springs.cpp torch_adjoint.cpp
          torch_stepper.cpp train.cpp training_data.cpp validation.cpp tensor_memory.cpp
  PUBLIC mote_recipe mote_store
  PRIVATE mote_analysis mote_observe mote_ranks torch Eigen3::Eigen nlohmann_json::nlohmann_json)
# Apart, so that a study can check training settings without LibTorch.
add_library(mote_recipe STATIC recipe.cpp)
target_link_libraries(mote_recipe PUBLIC mote_model mote_config PRIVATE nlohmann_json::nlohmann_json)
# Apart, so that MPI's compiler flags reach no other file.
add_library(mote_ranks STATIC ranks.cpp)
target_link_libraries(mote_ranks PRIVATE mote_core MPI::MPI_C)
# MPI's own search path would come before that of an installation, and CMake adds it after that anyway.
string(REGEX REPLACE "-Wl,-rpath(,| -Wl,)[^ ]+" "" mpi_options "${MPI_C_LINK_FLAGS}")
set_property(TARGET MPI::MPI_C PROPERTY INTERFACE_LINK_OPTIONS "SHELL:${mpi_options}")
