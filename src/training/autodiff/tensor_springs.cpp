#include "training/autodiff/tensor_springs.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/where.h>

#include "training/autodiff/native_backward.hpp"

namespace mote {
namespace {

/// One member of each element: [count] for an index, [count, 1] for a float and [count, 3] for a vector.
template <class Elements, class Member>
Tensor column(const Elements& elements, const Member& member) {
    using Value = std::remove_cvref_t<decltype(elements[0].*member)>;
    std::vector<std::conditional_t<std::is_integral_v<Value>, int64_t, Value>> values;
    values.reserve(elements.size());
    for (const auto& element : elements) values.push_back(element.*member);
    return std::is_same_v<Value, float> ? to_tensor(values).unsqueeze(1) : to_tensor(values);
}

/// A column of the net's gains, with its slope in each attribute.
template <class Read>
Tensor gains(const SpringNet& net, const Perturbations& perturbations, const Read& read) {
    Tensor values = read(net);
    for (size_t k = 0; perturbations.attributes.defined() && k < perturbations.nets.size(); ++k) {
        const Tensor slope =
            (read(perturbations.nets[k][1]) - read(perturbations.nets[k][0])) / (2 * Perturbations::attribute_step);
        values = values + perturbations.attributes[extent(k)] * slope;
    }
    return values;
}

template <class Elements, class Member>
Tensor gains(const SpringNet& net, const Perturbations& perturbations, Elements SpringElements::* elements,
             const Member& member) {
    return gains(net, perturbations, [&](const SpringNet& one) { return column(one.*elements, member); });
}

Tensor particle_gains(const SpringNet& net, const Perturbations& perturbations,
                      std::vector<float> SpringNet::* member) {
    return gains(net, perturbations, [&](const SpringNet& one) { return to_tensor(one.*member).unsqueeze(1); });
}

/// The Jacobians of each contact's normal [N,3,3] and distance [N,3] with respect to its probe, by central differences.
std::pair<Tensor, Tensor> wall_jacobians(const StepGeometry& step,
                                         std::span<const SpringIntegrator::Contact> contacts) {
    const float spacing = step.geometry().scene().spacing, h = 0.005F * spacing;
    std::vector<Basis> d_normal(contacts.size(), Basis{{}});
    std::vector<Vec3> d_distance(contacts.size());
    std::vector<uint32_t> found;
    for (size_t i = 0; i < contacts.size(); ++i) {
        const Vec3 probe = step.springs().origin() + contacts[i].probe;
        d_distance[i] = contacts[i].normal;
        const bool near_wall = contacts[i].normal != Vec3{} &&
                               dot(contacts[i].normal, contacts[i].probe) - contacts[i].offset < spacing / 2;
        for (size_t axis = 0; near_wall && axis < 3; ++axis) {
            const Vec3 reach = h * Basis{}.axis[axis];
            Vec3 ahead, behind;
            const auto far = smooth_gap(step.walls(), probe + reach, spacing, found, ahead),
                       near = smooth_gap(step.walls(), probe - reach, spacing, found, behind);
            // Where the nearest sample changes, the plane may jump.
            if (!far || !near || far->sample != near->sample || dot(ahead, behind) < 0.9995F ||
                dot(ahead, contacts[i].normal) < 0)
                continue;
            d_normal[i].axis[axis] = (ahead - behind) / (2 * h);
            d_distance[i][axis] = (far->distance - near->distance) / (2 * h);
        }
    }
    return {to_tensor(d_normal), to_tensor(d_distance)};
}

/// A row for each particle, which must keep normal . x >= offset.
struct ContactPlanes {
    Tensor normal, offset, velocity;
};

/// Mirrors SpringIntegrator::find_contacts, for a stage that starts at positions `x` and velocities `v`.
ContactPlanes contact_planes(const StepGeometry& step, size_t stage, const Tensor& x, const Tensor& v,
                             const Perturbations& perturbations) {
    using Contact = SpringIntegrator::Contact;
    const SpringNet& net = step.geometry().springs();
    const auto contacts = step.springs().contacts(stage);
    Tensor normal = column(contacts, &Contact::normal), offset = column(contacts, &Contact::offset);
    if (x.requires_grad()) {  // the plane is tangent to the wall at the probe, and moves with both
        const Tensor probe = variation(x.add(v, 0.5F * static_cast<float>(net.substeps) * net.substep));
        const Tensor slide = perturbations.boundary.defined()
                                 ? probe - sample_perturbation(step.geometry(), perturbations)
                                               .index_select(0, column(contacts, &Contact::sample))
                                 : probe;
        const auto [d_normal, d_distance] = wall_jacobians(step, contacts);
        const Tensor tilt = to_world(d_normal, slide);
        offset = offset + row_dot(tilt, column(contacts, &Contact::probe)) + row_dot(normal, probe) -
                 row_dot(d_distance, slide) +
                 row_dot(normal, normal) * variation(particle_gains(net, perturbations, &SpringNet::standoff));
        normal = normal + tilt;
    }
    offset = offset - allowed_penetration * (offset - row_dot(normal, x)).clamp_min(0);
    return {normal, offset, column(contacts, &Contact::velocity)};
}

/// The contacts between bodies that the native step recorded, and their gradient as it builds up.
struct ReplayedContacts {
    BodyContacts contacts;
    BodyContacts::Adjoint adjoint;
};

TensorState with_body_contacts(const std::shared_ptr<ReplayedContacts>& replayed, size_t substep, float spacing,
                               const TensorState& state) {
    const int64_t count = state.position.size(0);
    std::vector<Quad> change(static_cast<size_t>(count));
    replayed->contacts.replay(substep, change);
    std::vector<Vec3> kicks(change.size());
    std::ranges::transform(change, kicks.begin(), vec_of);
    const Tensor both = with_native_backward(at::cat({state.position, state.velocity}), [=](std::span<Vec3> grad) {
        std::vector<Quad> all(grad.size());
        std::ranges::transform(grad, all.begin(), quad_of);
        const std::span halves(all);
        replayed->contacts.backward(substep, replayed->adjoint, halves.first(all.size() / 2),
                                    halves.last(all.size() / 2));
        std::ranges::transform(all, grad.begin(), vec_of);
        if (substep == 0) replayed->adjoint = {};
    });
    return {both.narrow(0, 0, count), both.narrow(0, count, count).add(to_tensor(kicks), spacing)};
}

class TensorNet {
public:
    TensorNet(const SpringNet& net, const Perturbations& perturbations)
        : a_(column(net.springs, &Spring::a)),
          b_(column(net.springs, &Spring::b)),
          rest_(column(net.springs, &Spring::length)),
          stiffness_(gains(net, perturbations, &SpringNet::springs, &Spring::stiffness)),
          damping_(gains(net, perturbations, &SpringNet::springs, &Spring::damping)),
          memory_(gains(net, perturbations, &SpringNet::springs, &Spring::memory)),
          corners_{column(net.cells, &Cell::a), column(net.cells, &Cell::b), column(net.cells, &Cell::c),
                   column(net.cells, &Cell::d)},
          pressure_(gains(net, perturbations, &SpringNet::cells, &Cell::pressure)),
          bulk_(gains(net, perturbations, &SpringNet::cells, &Cell::bulk)),
          particle_(column(net.terms, &SpringNet::Term::particle)),
          weight_(column(net.terms, &SpringNet::Term::weight)),
          bend_stiffness_(gains(net, perturbations, &SpringNet::bends, &SpringNet::Bend::stiffness)),
          bend_damping_(gains(net, perturbations, &SpringNet::bends, &SpringNet::Bend::damping)) {
        std::vector<int64_t> bend;
        for (size_t k = 0; k < net.bends.size(); ++k) bend.resize(net.bends[k].end, extent(k));
        bend_ = to_tensor(bend);
        dashpot_ = memory_.new_zeros(memory_.sizes());
    }

    /// The impulses of the next substep.
    Tensor operator()(const Tensor& x, const Tensor& v) {
        const auto across = [&](const Tensor& y) { return y.index_select(0, b_) - y.index_select(0, a_); };
        const auto summed = [&](const Tensor& y) {
            return y.new_zeros({bend_stiffness_.size(0), 3})
                .index_add(0, bend_, weight_ * y.index_select(0, particle_));
        };
        const Tensor offset = across(x), per_length = (row_dot(offset, offset) + length_epsilon).rsqrt();
        const Tensor rate = row_dot(across(v), offset) * per_length.square();
        dashpot_ = memory_ * dashpot_ + damping_ * rate;
        const Tensor pull = (stiffness_ * (1 - rest_ * per_length) + dashpot_) * offset;
        const Tensor bend = bend_stiffness_ * summed(x) + bend_damping_ * summed(v);
        return of_cells(x)
            .index_add(0, a_, pull)
            .index_add(0, b_, -pull)
            .index_add(0, particle_, -weight_ * bend.index_select(0, bend_));
    }

private:
    using Spring = SpringNet::Spring;
    using Cell = SpringNet::Cell;

    Tensor of_cells(const Tensor& x) const {
        const auto& [a, b, c, d] = corners_;
        const Tensor first = x.index_select(0, a);
        const Tensor u = x.index_select(0, b) - first, v = x.index_select(0, c) - first,
                     w = x.index_select(0, d) - first;
        const Tensor vw = v.cross(w, 1), wu = w.cross(u, 1), uv = u.cross(v, 1),
                     push = pressure_ - bulk_ * row_dot(u, vw);
        return x.new_zeros(x.sizes())
            .index_add(0, a, -push * (vw + wu + uv))
            .index_add(0, b, push * vw)
            .index_add(0, c, push * wu)
            .index_add(0, d, push * uv);
    }

    Tensor a_, b_, rest_, stiffness_, damping_, memory_, dashpot_;
    std::array<Tensor, 4> corners_;
    Tensor pressure_, bulk_;
    Tensor bend_, particle_, weight_, bend_stiffness_, bend_damping_;
};

}  // namespace

TensorState tensor_springs(const StepGeometry& step, const TensorState& state, const Operations& operations,
                           const Perturbations& perturbations) {
    const SpringNet& net = step.geometry().springs();
    const TensorImpulses impulses =
        operations.fused ? fused_impulses(net, perturbations) : TensorNet(net, perturbations);
    std::vector<Vec3> kicks(step.size());
    for (size_t i = 0; i < step.size(); ++i) kicks[i] = net.substep * step.acceleration(i);
    const Tensor mobility = to_tensor(net.mobility).unsqueeze(1),
                 friction = particle_gains(net, perturbations, &SpringNet::friction);
    const Tensor kick_perturbation =
        perturbations.acceleration.defined() ? net.substep * perturbations.acceleration : Tensor();
    const Tensor free = mobility > 0, kick = free * perturbed(to_tensor(kicks), kick_perturbation),
                 origin = to_tensor(std::array{step.springs().origin()});
    const Tensor driven = (to_tensor(step.predicted().position) - state.position) / step.geometry().scene().dt;

    const BodyContacts& met = step.springs().body_contacts();
    const auto replayed = met.touched() ? std::make_shared<ReplayedContacts>(met) : nullptr;
    Tensor x = state.position - origin, v = at::where(free, state.velocity - 0.5 * kick, driven);
    for (size_t stage = 0; stage < contact_stages; ++stage) {
        const auto [normal, offset, wall] = contact_planes(step, stage, x, v, perturbations);
        for (size_t substep = 1; substep <= net.substeps; ++substep) {
            v = v + kick + mobility * impulses(x, v);
            if (replayed) {
                const TensorState after =
                    with_body_contacts(replayed, stage * net.substeps + substep - 1, step.scene().spacing, {x, v});
                std::tie(x, v) = std::tie(after.position, after.velocity);
            }
            const float time = static_cast<float>(substep) * net.substep;
            const Tensor push =
                (offset + row_dot(normal, time * wall - x - net.substep * v)).clamp_min(0) / net.substep;
            const Tensor slip = v - wall - row_dot(v - wall, normal) * normal;
            v = v + push * normal -
                (friction * push * (row_dot(slip, slip) + slip_epsilon).rsqrt()).clamp_max(1) * slip;
            x = x + net.substep * v;
        }
    }
    return {origin + x, v + 0.5 * kick};
}

}  // namespace mote
