mote_library(md
  SOURCES context.cpp physics.cpp platforms.cpp sampler.cpp simulation.cpp system.cpp system_check.cpp
          system_mechanics.cpp
  PUBLIC mote_dynamics mote_config
  PRIVATE OpenMM ${CMAKE_DL_LIBS})
