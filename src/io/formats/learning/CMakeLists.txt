target_sources(mote_formats PRIVATE
  array_source.cpp body_force.cpp conventions.cpp deepmind.cpp gns_export.cpp gns_hdf5.cpp gns_npz.cpp hdf5_array.cpp
  lagrangebench.cpp lagrangebench_export.cpp meshgraphnets.cpp metadata.cpp pickle.cpp pickled_npz.cpp tfrecord.cpp
  timewarp.cpp training_set.cpp unpickle.cpp worldparticle.cpp)
