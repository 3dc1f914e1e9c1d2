target_sources(mote_verbs PRIVATE design.cpp result.cpp target.cpp variable_options.cpp)
target_link_libraries(mote_verbs PRIVATE mote_inverse)
