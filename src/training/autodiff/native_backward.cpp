#include "training/autodiff/native_backward.hpp"

#include <torch/csrc/autograd/custom_function.h>

namespace mote {
namespace {

struct HeldBackward : torch::CustomClassHolder {
    explicit HeldBackward(std::function<void(std::span<Vec3>)> call) : call(std::move(call)) {}

    std::function<void(std::span<Vec3>)> call;
};

struct NativeBackward : torch::autograd::Function<NativeBackward> {
    static Tensor forward(torch::autograd::AutogradContext* context, const Tensor& values,
                          const c10::intrusive_ptr<HeldBackward>& held) {
        context->saved_data["backward"] = c10::IValue::make_capsule(held);
        return values.clone();
    }

    static torch::autograd::variable_list backward(torch::autograd::AutogradContext* context,
                                                   const torch::autograd::variable_list& grad) {
        std::vector<Vec3> values = to_vectors(grad[0]);
        c10::static_intrusive_pointer_cast<HeldBackward>(context->saved_data["backward"].toCapsule())->call(values);
        return {to_tensor(values).to(grad[0].device()), Tensor()};
    }
};

}  // namespace

Tensor with_native_backward(const Tensor& values, std::function<void(std::span<Vec3>)> backward) {
    if (!values.requires_grad()) return values;
    return NativeBackward::apply(values, c10::make_intrusive<HeldBackward>(std::move(backward)));
}

}  // namespace mote
