#include "simulator/model/model.hpp"

#include "core/molecule.hpp"
#include "core/random.hpp"
#include "simulator/features/feature_builder.hpp"

namespace mote {

float AttributeRange::normalize(float value) const {
    if (constant()) return 0;
    const auto scaled = [&](double x) { return logarithmic ? std::log(std::max(x, 1e-3 * range.low)) : x; };
    return static_cast<float>(2 * (scaled(value) - scaled(range.low)) / (scaled(range.high) - scaled(range.low)) - 1);
}

ParameterTable table_for(const ModelSpec& spec, const Domain& domain) {
    return {spec, own_feature_count(spec, domain), domain.molecule ? domain.molecule->size() : 0};
}

Model::Model(const ModelSpec& spec, const Scales& scales, Domain domain)
    : spec(spec), scales(scales), domain(std::move(domain)), table(table_for(spec, this->domain)) {
    for (const Parameter& parameter : table.parameters) {
        weights.emplace_back(parameter.size(), parameter.role == Parameter::Role::fixed ? 1.0F : 0.0F);
    }
}

void Model::initialize(uint64_t seed) {
    for (size_t i = 0; i < weights.size(); ++i) {
        const float spread = table.parameters[i].spread;
        if (spread == 0) continue;
        Random random{seed, 0x1417, i};
        for (float& weight : weights[i]) weight = spread * std::sqrt(3.0F) * static_cast<float>(random.uniform(-1, 1));
    }
}

}  // namespace mote
