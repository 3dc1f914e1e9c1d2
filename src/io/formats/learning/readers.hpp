#pragma once

#include "io/formats/format.hpp"

namespace mote {

Format gns_npz_format();
Format gns_hdf5_format();
Format deepmind_format();
Format meshgraphnets_format();
Format lagrangebench_format();
Format worldparticle_format();
Format timewarp_format();

}  // namespace mote
