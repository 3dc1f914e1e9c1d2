mote_library(simulator
  SOURCES model/compatibility.cpp model/migration.cpp model/model.cpp model/model_file.cpp model/parameters.cpp
          model/safetensors.cpp model/spec.cpp model/transfer.cpp features/atom_features.cpp
          features/feature_builder.cpp features/geometry.cpp network/native_engine.cpp step/constraints.cpp
          step/guarded_langevin.cpp step/learned_stepper.cpp step/material_step.cpp step/molecule_step.cpp
          step/strides.cpp
  PUBLIC mote_molecular mote_springs
  PRIVATE nlohmann_json::nlohmann_json)

add_subdirectory(api)
