// A mock device stands in for a GPU. Its memory is the host's, but like CUDA it refuses operands of mixed devices.
#include <ATen/EmptyTensor.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <ATen/native/CPUFallback.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/view_native.h>
#include <c10/core/impl/FakeGuardImpl.h>
#include <torch/library.h>

#include <boost/test/unit_test.hpp>

#include "io/dataset/dataset_writer.hpp"
#include "support/scenes.hpp"
#include "training/autodiff/tensor.hpp"
#include "training/autodiff/torch_backend.hpp"
#include "training/losses/objective.hpp"

using namespace mote;
using namespace mote::test;

namespace {

constexpr c10::DeviceType mock = c10::DeviceType::PrivateUse1;
const Compute on_mock{.device = "mock:0"}, on_cpu{.plain = true};
std::atomic<size_t> operations{0};

struct MockAllocator final : c10::Allocator {
    c10::DataPtr allocate(size_t bytes) override {
        void* memory = std::malloc(bytes);
        return {memory, memory, std::free, {mock, 0}};
    }
    void copy_data(void* to, const void* from, size_t bytes) const override { default_copy_data(to, from, bytes); }
} allocator;

Tensor make_strided(at::IntArrayRef size, at::IntArrayRef stride, std::optional<at::ScalarType> type,
                    std::optional<at::Layout> /*layout*/, std::optional<at::Device> /*device*/,
                    std::optional<bool> /*pin*/) {
    return at::detail::empty_strided_generic(
        size, stride, &allocator, c10::DispatchKeySet(c10::DispatchKey::PrivateUse1), type.value_or(at::kFloat));
}

Tensor make_empty(at::IntArrayRef size, std::optional<at::ScalarType> type, std::optional<at::Layout> /*layout*/,
                  std::optional<at::Device> /*device*/, std::optional<bool> /*pin*/,
                  std::optional<at::MemoryFormat> format) {
    return at::detail::empty_generic(size, &allocator, c10::DispatchKeySet(c10::DispatchKey::PrivateUse1),
                                     type.value_or(at::kFloat), format);
}

Tensor transfer(const Tensor& from, const Tensor& to, bool /*non_blocking*/) {
    const auto alias = [](const Tensor& x) {
        return at::from_blob(x.data_ptr(), x.sizes(), x.strides(), x.scalar_type());
    };
    alias(to).copy_(alias(from));
    return to;
}

Tensor transfer_resized(const Tensor& from, const Tensor& to) {
    if (from.sizes() != to.sizes()) {
        to.unsafeGetTensorImpl()->set_storage_keep_dtype(to.new_empty(from.sizes()).storage());
        to.unsafeGetTensorImpl()->set_sizes_contiguous(from.sizes());
    }
    return transfer(from, to, false);
}

void run_on_host(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
    for (const c10::IValue& value : torch::jit::last(stack, op.schema().arguments().size())) {
        const auto tensors = value.isTensorList() ? value.toTensorVector()
                             : value.isTensor()   ? std::vector{value.toTensor()}
                                                  : std::vector<Tensor>{};
        for (const Tensor& x : tensors) {
            TORCH_CHECK(!x.defined() || !x.is_cpu() || x.dim() == 0, op.schema().name(),
                        " has operands on two devices");
        }
    }
    ++operations;
    at::native::cpu_fallback(op, stack, true);
}

/// Makes it LibTorch's accelerator, which autograd asks for streams.
struct Accelerator final : at::PrivateUse1HooksInterface {
    Accelerator() {
        c10::register_privateuse1_backend("mock");
        at::RegisterPrivateUse1HooksInterface(this);
    }
    bool hasPrimaryContext(c10::DeviceIndex /*index*/) const override { return false; }

    c10::impl::FakeGuardImpl<mock> guard;
    c10::impl::DeviceGuardImplRegistrar registrar{mock, &guard};
};

struct MockDevice {
    MockDevice() {
        static Accelerator accelerator;
        kernels.impl("empty.memory_format", make_empty)
            .impl("empty_strided", make_strided)
            .impl("_copy_from", transfer)
            .impl("_copy_from_and_resize", transfer_resized)
            .impl("as_strided", at::native::as_strided_tensorimpl)
            .impl("view", at::native::view)
            .impl("_reshape_alias", at::native::_reshape_alias);
        others.fallback(torch::CppFunction::makeFromBoxedFunction<&run_on_host>());
        operations = 0;
    }

    torch::Library kernels{torch::Library::IMPL, "aten", c10::DispatchKey::PrivateUse1, __FILE__, __LINE__};
    torch::Library others{torch::Library::IMPL, "_", c10::DispatchKey::PrivateUse1, __FILE__, __LINE__};
};

std::vector<Vec3> velocities_after(const Model& model, const Case& block, const Compute& compute) {
    State state = block.state;
    make_torch_stepper(model, block.scene, {}, compute)->advance(block.forcing, state);
    return state.velocity;
}

/// The loss and then its gradient, over two steps against a truth that stands still.
std::vector<float> loss_and_gradient(const Model& model, const Case& block, const Compute& compute) {
    const Scratch scratch;
    DatasetWriter writer(scratch / "data.h5");
    writer.begin({"still", "train"}, block.scene);
    for (int frame = 0; frame < 3; ++frame) writer.write(block.state, frame == 0 ? Forcing{} : block.forcing);
    writer.commit();
    const TrainingData data({scratch / "data.h5"});
    TrajectoryCache cache(model, data);
    Episode episode;
    episode.source = cache.get(0);
    episode.remaining = 2;
    episode.state = block.state;

    const Recipe recipe{.spec = model.spec, .through_window = true};
    Random random{1};
    Gradient gradient;
    const std::array batch{&episode};
    std::vector values{static_cast<float>(Objective(model, recipe, compute).evaluate(batch, random, gradient))};
    for (const std::vector<float>& part : gradient) values.insert(values.end(), part.begin(), part.end());
    return values;
}

float relative_difference(const std::vector<float>& a, const std::vector<float>& b) {
    return ((to_tensor(a) - to_tensor(b)).norm() / to_tensor(b).norm()).item<float>();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(device_suite)

BOOST_FIXTURE_TEST_CASE(the_mock_device_refuses_mixed_operands, MockDevice) {
    const Tensor host = to_tensor(random_values(3, 1));
    const OnDevice device(on_mock.device);
    BOOST_CHECK_THROW(OnDevice::put(host) + host, c10::Error);
    BOOST_TEST((OnDevice::put(host) * 2).cpu().equal(host + host));
}

BOOST_FIXTURE_TEST_CASE(a_step_on_a_device_equals_one_on_the_cpu, MockDevice) {
    for (const Case& block : {rich_block(4), boxed(sand_block(4), 0.08F, 1), sand_block(5, 2)}) {
        const Model model = with_priors(random_model({}, block.scene));
        BOOST_TEST(largest_difference(velocities_after(model, block, on_mock), velocities_after(model, block, on_cpu)) <
                   1e-4F);
    }
    BOOST_TEST(operations > 1000U);
}

BOOST_FIXTURE_TEST_CASE(a_gradient_on_a_device_equals_one_on_the_cpu, MockDevice) {
    for (const Case& block : {rich_block(3), boxed(sand_block(4), 0.08F)}) {
        const Model model = with_priors(random_model({}, block.scene));
        BOOST_TEST(relative_difference(loss_and_gradient(model, block, on_mock),
                                       loss_and_gradient(model, block, on_cpu)) < 1e-3F);
    }
    BOOST_TEST(operations > 1000U);
}

BOOST_AUTO_TEST_CASE(bf16_changes_the_correction_by_little_even_far_from_the_origin) {
    Case block = sand_block(5);
    for (auto* points : {&block.state.position, &block.scene.boundary.position}) {
        for (Vec3& point : *points) point.x += 30;  // where bfloat16 has steps of six spacings
    }
    const Model model = random_model({.merge_floor = 1000}, block.scene);
    const auto exact = velocities_after(model, block, {}), rough = velocities_after(model, block, {.bf16 = true});
    const float correction = largest_difference(exact, velocities_after(zero_model({}, block.scene), block, {}));
    BOOST_TEST(largest_difference(exact, rough) > 1e-4F * correction);
    BOOST_TEST(largest_difference(exact, rough) < 0.05F * correction);
}

BOOST_AUTO_TEST_SUITE_END()
