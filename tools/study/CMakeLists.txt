target_sources(mote_verbs PRIVATE study.cpp)
target_link_libraries(mote_verbs PRIVATE mote_recipe mote_study)
