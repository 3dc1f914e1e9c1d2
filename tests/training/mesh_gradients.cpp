#include <boost/test/unit_test.hpp>

#include "simulator/step/learned_stepper.hpp"
#include "support/meshes.hpp"
#include "training/autodiff/torch_backend.hpp"

using namespace mote;
using namespace mote::test;

namespace {

constexpr size_t frames = 4;

/// Smooth, so that stiff modes do not drown it.
Vec3 field_at(Vec3 point, float phase) {
    return {std::sin(30 * point.y + phase), std::cos(25 * point.x + 20 * point.z + phase),
            std::sin(20 * point.x - phase)};
}

double loss_of(const Case& start, const State& end) {
    double sum = 0;
    for (size_t i = 0; i < end.size(); ++i)
        sum += dot(field_at(start.state.position[i], 1), end.position[i] - start.state.position[i]);
    return sum;
}

/// Compares the adjoint with the median of differences, which passes over the kinks of contact.
class GradientCheck {
public:
    GradientCheck(Model model, Case body, double tolerance)
        : model_(std::move(model)), body_(std::move(body)), tolerance_(tolerance) {
        body_.forcing.force.resize(body_.scene.size());
        std::vector<State> states{body_.state};
        const auto stepper = make_learned_stepper(model_, body_.scene);
        while (states.size() < frames) stepper->advance(body_.forcing, states.emplace_back(State(states.back())));
        const std::vector<Vec3> zeros(body_.scene.size());
        found_ = {{zeros, zeros}, zeros, std::vector<Vec3>(body_.scene.boundary.size()), {0}, {}};
        for (size_t i = 0; i < zeros.size(); ++i)
            found_.state.position[i] = free(i) * field_at(body_.state.position[i], 1);
        const auto adjoint = make_torch_adjoint(model_, body_.scene);
        for (size_t frame = frames; frame-- > 0;) {
            adjoint->step_back(states[frame], body_.forcing, 1, found_);
            of_force_ += along(found_.acceleration, 4);
        }
    }

    void state() const {
        compare("position", along(found_.state.position, 2), 2e-5F,
                [&](Case& own, float size) { add(own.state.position, size, 2); });
        compare("velocity", along(found_.state.velocity, 3), 2e-3F,
                [&](Case& own, float size) { add(own.state.velocity, size, 3); });
        compare("force", of_force_, 0.1F, [&](Case& own, float size) {
            add(own.forcing.force, size, 4);
            for (size_t i = 0; i < own.scene.size(); ++i)
                own.forcing.force[i] = own.scene.mass[i] * own.forcing.force[i];
        });
    }

    void attribute() const {
        compare("attribute", found_.attributes[0], 0.05F, [](Case& own, float size) {
            for (float& value : own.scene.attributes[0].values) value += 12.5F * size;
        });
    }

    void walls() const {
        compare("walls", mean_of(found_.boundary).y * static_cast<float>(found_.boundary.size()), 3e-5F,
                [](Case& own, float size) {
                    for (Vec3& sample : own.scene.boundary.position) sample.y += size;
                });
    }

private:
    float free(size_t i) const { return body_.scene.is_prescribed(i) ? 0 : 1; }

    void add(std::vector<Vec3>& values, float size, float phase) const {
        for (size_t i = 0; i < values.size(); ++i)
            values[i] += (size * free(i)) * field_at(body_.state.position[i], phase);
    }

    double along(const std::vector<Vec3>& gradient, float phase) const {
        double sum = 0;
        for (size_t i = 0; i < gradient.size(); ++i)
            sum += free(i) * dot(gradient[i], field_at(body_.state.position[i], phase));
        return sum;
    }

    void compare(const char* what, double found, float step, const std::function<void(Case&, float)>& change) const {
        std::vector<double> losses, slopes;
        for (const float size : {-2.5F, -1.5F, -0.5F, 0.5F, 1.5F, 2.5F}) {
            Case own = body_;
            change(own, size * step);
            losses.push_back(loss_of(body_, rolled(model_, own, frames)));
        }
        for (size_t k = 1; k < losses.size(); ++k) slopes.push_back((losses[k] - losses[k - 1]) / step);
        std::ranges::sort(slopes);
        BOOST_TEST_MESSAGE(what << ": " << found << " against " << slopes[2]);
        BOOST_TEST(std::abs(found - slopes[2]) < tolerance_ * std::abs(slopes[2]),
                   what << ": " << found << " against " << slopes[2]);
    }

    Model model_;
    Case body_;
    double tolerance_, of_force_ = 0;
    Sensitivity found_;
};

/// With a law whose first parameters follow the attribute. It is so soft that the number of substeps stays at its
/// least, since the result jumps a little where that changes.
Model varied_model(const Case& body, Law law, uint64_t seed = 5) {
    law.stiffness = 1;
    law.bending = 5e-5F;
    Model model = mesh_model(body.scene, law, seed);
    for (size_t parameter = 0; parameter < law_poisson; ++parameter) model.scales.springs[2 * parameter + 1] = 0.5F;
    return model;
}

Case stirred(Case body, float speed = 0.2F) {
    for (size_t i = 0; i < body.state.size(); ++i)
        body.state.velocity[i] += speed * field_at(2.0F * body.state.position[i], 0);
    return body;
}

Case two_blocks() {
    return together(elastic_box({0.08F, 0.04F, 0.08F}),
                    placed(elastic_box({0.04F, 0.04F, 0.04F}), {0.005F, 0.052F, 0.003F}, {0.3F, -0.4F, 0}, 0.1F));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(mesh_gradients_suite)

BOOST_AUTO_TEST_CASE(of_each_kind_of_body_in_flight) {
    const Case held = pinned(placed(rope(9), {0, -0.94F, 0}), [](Vec3 point) { return point.x < 0.03F; });
    for (const Case& body : {elastic_box({0.04F, 0.06F, 0.08F}), cloth_sheet(0.08F), held}) {
        const Case flying = stirred(body.scene.prescribed.empty() ? placed(body, {0, 0.2F, 0}) : body);
        const GradientCheck check(varied_model(flying, {}), flying, 0.03);
        check.state();
        check.attribute();
    }
}

BOOST_AUTO_TEST_CASE(of_bodies_that_land_and_slide) {
    for (const Case& body : {placed(elastic_box({0.04F, 0.04F, 0.06F}), {0, 0.004F, 0}, {1, -0.5F, 0}, 0.1F),
                             placed(rigid_cube(), {0, -0.99F, 0}, {1, -0.5F, 0}, 0.2F)}) {
        const GradientCheck check(varied_model(body, {.friction = 0.3F, .ballast = 0.5F}), body, 0.08);
        check.state();
        check.attribute();
        check.walls();
    }
}

BOOST_AUTO_TEST_CASE(of_a_block_that_strikes_another) {
    const Case blocks = two_blocks();
    const GradientCheck check(varied_model(blocks, {.friction = 0.2F}, 0), blocks, 0.08);
    check.state();
    check.attribute();
}

BOOST_AUTO_TEST_CASE(of_contact_with_a_token_for_each_particle) {
    const Case blocks = placed(two_blocks(), {0, 0.3F, 0});
    Model springs = with_priors(zero_model({}, blocks.scene));
    springs.stages.incompressible = false;
    GradientCheck(springs, blocks, 0.08).state();
    GradientCheck(zero_model({}, blocks.scene), blocks, 0.08).state();
}

BOOST_AUTO_TEST_SUITE_END()
