#include "io/formats/learning/readers.hpp"

namespace mote {

std::vector<Format> learning_formats() {
    return {timewarp_format(),      worldparticle_format(), gns_npz_format(), gns_hdf5_format(),
            lagrangebench_format(), meshgraphnets_format(), deepmind_format()};
}

}  // namespace mote
