mote_library(design
  SOURCES candidate.cpp descent.cpp design.cpp free_flight.cpp goal.cpp intervals.cpp linearisation.cpp profile.cpp
          refinement.cpp rollout_loss.cpp stride_gradient.cpp variables.cpp
  PUBLIC mote_model mote_solvers
  PRIVATE mote_analysis)
