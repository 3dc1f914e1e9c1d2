#pragma once

#include "kernels/matmul.hpp"
#include "kernels/rowwise.hpp"
#include "simulator/model/model.hpp"

namespace mote {

/// The gated layer that every particle passes through in unpooling, with its backward pass.
class ParticleLayers {
public:
    /// The activations of some rows.
    struct Hidden {
        MatrixBuffer wide, gated;
    };

    explicit ParticleLayers(const Model& model) : model_(model), layers_(model.table.unpool) {}

    void forward(ConstMatrix inputs, Hidden& hidden, Matrix outputs) const {
        const size_t rows = inputs.rows, width = model_.spec.particle_width;
        hidden.wide.reserve(rows, 2 * width);
        hidden.gated.reserve(rows, width);
        linear(inputs, model_.matrix(layers_.in.weight), model_.weights[bias(layers_.in)].data(),
               hidden.wide.view(rows, 2 * width));
        gate(hidden.wide.view(rows, 2 * width), hidden.gated.view(rows, width));
        linear(hidden.gated.view(rows, width), model_.matrix(layers_.out.weight),
               model_.weights[bias(layers_.out)].data(), outputs);
    }

    /// Sets as many columns of the inputs' gradient as it has. Adds to that of the weights, if given, which has a
    /// vector for each parameter of the model.
    void backward(ConstMatrix inputs, const Hidden& hidden, ConstMatrix grad_outputs, Matrix grad_inputs,
                  std::vector<std::vector<float>>* grad_weights) {
        const size_t rows = inputs.rows, width = model_.spec.particle_width;
        grad_.wide.reserve(rows, 2 * width);
        grad_.gated.reserve(rows, width);
        const Matrix wide = grad_.wide.view(rows, 2 * width), gated = grad_.gated.view(rows, width);
        linear_backward(layers_.out, hidden.gated.view(rows, width), grad_outputs, gated, grad_weights);
        gate_backward(hidden.wide.view(rows, 2 * width), gated, wide);
        linear_backward(layers_.in, inputs, wide, grad_inputs, grad_weights);
    }

private:
    static size_t bias(const LinearLayer& layer) { return layer.bias.value_or(0); }

    void linear_backward(const LinearLayer& layer, ConstMatrix x, ConstMatrix grad_y, Matrix grad_x,
                         std::vector<std::vector<float>>* grad_weights) {
        transposed_.reserve(grad_y.cols, grad_x.cols);
        transpose(model_.matrix(layer.weight).row_range(0, grad_x.cols), transposed_.view(grad_y.cols, grad_x.cols));
        matmul(grad_y, transposed_.view(grad_y.cols, grad_x.cols), grad_x);
        if (grad_weights == nullptr) return;
        std::vector<float>&weight = (*grad_weights)[layer.weight], &offset = (*grad_weights)[bias(layer)];
        weight.resize(x.cols * grad_y.cols);
        offset.resize(grad_y.cols);
        matmul_transposed(x, grad_y, {weight.data(), x.cols, grad_y.cols}, Into::accumulate);
        for (size_t row = 0; row < grad_y.rows; ++row)
            std::transform(offset.begin(), offset.end(), grad_y[row], offset.begin(), std::plus());
    }

    const Model& model_;
    const FeedForwardLayer& layers_;
    Hidden grad_;
    MatrixBuffer transposed_;
};

}  // namespace mote
