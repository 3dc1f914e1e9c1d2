#pragma once

#include "simulator/model/model.hpp"

// Carries a trained model over to other data, as the start of fine-tuning.
namespace mote {

/// What a model knows once it is tuned on data of the domain `seen`. A range of the parent is joined to the data's
/// unless a wide gap lies between them, or `forgets` says that the parent's no longer hold; it is then the data's
/// alone. An attribute keeps the parent's linear or logarithmic scale.
Domain tuned_domain(const Domain& parent, const Domain& seen, bool forgets);

/// The parent's function, up to rounding, in the attributes of `domain`: a new one starts without effect, and one that
/// has become a constant acts as at that value.
Model with_domain(const Model& parent, const Domain& domain);

/// Gives the model another radius, and keeps the material that its springs stand for.
void change_radius(Model& model, float radius);

}  // namespace mote
