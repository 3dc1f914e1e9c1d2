mote_library(model
  SOURCES atom_features.cpp crowding.cpp features.cpp fit.cpp geometry.cpp jump.cpp long_step.cpp model.cpp
          model_file.cpp parameters.cpp projection.cpp safetensors.cpp spec.cpp spring_forces.cpp spring_net.cpp springs.cpp
          transfer.cpp
  PUBLIC mote_dynamics
  PRIVATE nlohmann_json::nlohmann_json)
