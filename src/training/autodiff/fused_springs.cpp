#include <ATen/ops/zeros.h>
#include <torch/csrc/autograd/custom_function.h>

#include "physics/springs/spring_forces.hpp"
#include "training/autodiff/tensor_springs.hpp"

namespace mote {
namespace {

using torch::autograd::AutogradContext;
using Tensors = torch::autograd::variable_list;

template <class T>
std::span<T> packed_rows(const Tensor& packed) {
    return {static_cast<T*>(packed.data_ptr()), static_cast<size_t>(packed.size(0))};
}

struct Nets : torch::CustomClassHolder {
    Nets(const SpringNet& own, std::span<const std::array<SpringNet, 2>> changed) : own(own), changed(changed) {}

    const SpringNet& own;
    std::span<const std::array<SpringNet, 2>> changed;
};

/// From positions, velocities, dashpots and the attribute perturbations to impulses and dashpots.
struct FusedImpulses : torch::autograd::Function<FusedImpulses> {
    static Tensors forward(AutogradContext* context, const Tensor& x, const Tensor& v, const Tensor& dashpots,
                           const Tensor& /*attributes*/, const c10::intrusive_ptr<Nets>& nets) {
        context->save_for_backward({x, v, dashpots});
        context->saved_data["nets"] = c10::IValue::make_capsule(nets);
        Tensor impulse = x.new_empty(x.sizes()), updated = dashpots.clone();
        spring_impulses(nets->own, packed_rows<Vec3>(x), packed_rows<Vec3>(v), packed_rows<float>(updated),
                        packed_rows<Vec3>(impulse));
        return {impulse, updated};
    }

    static Tensors backward(AutogradContext* context, const Tensors& upstream) {
        const Tensors saved = context->get_saved_variables();
        const auto nets = c10::static_intrusive_pointer_cast<Nets>(context->saved_data["nets"].toCapsule());
        const Tensor impulse = upstream[0].contiguous(), dashpots = upstream[1].clone(at::MemoryFormat::Contiguous);
        const Tensor x = impulse.new_zeros(impulse.sizes()), v = impulse.new_zeros(impulse.sizes());
        const Tensor changes = at::zeros({extent(nets->changed.size())}, at::kDouble);
        spring_impulses_backward(nets->own, packed_rows<Vec3>(saved[0]), packed_rows<Vec3>(saved[1]),
                                 packed_rows<float>(saved[2]),
                                 {packed_rows<Vec3>(impulse), packed_rows<float>(dashpots), packed_rows<Vec3>(x),
                                  packed_rows<Vec3>(v), nets->changed, packed_rows<double>(changes)});
        return {x, v, dashpots, (changes / (2 * Perturbations::attribute_step)).to(at::kFloat), Tensor()};
    }
};

}  // namespace

TensorImpulses fused_impulses(const SpringNet& net, const Perturbations& perturbations) {
    const bool varied = perturbations.attributes.defined();
    return [nets = c10::make_intrusive<Nets>(net, perturbations.nets.first(varied ? perturbations.nets.size() : 0)),
            attributes = varied ? perturbations.attributes : at::zeros({0}, at::kFloat),
            dashpots = at::zeros({extent(net.springs.size())}, at::kFloat)](const Tensor& x, const Tensor& v) mutable {
        const Tensors results = FusedImpulses::apply(x.contiguous(), v.contiguous(), dashpots, attributes, nets);
        dashpots = results[1];
        return results[0];
    };
}

}  // namespace mote
