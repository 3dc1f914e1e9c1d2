#pragma once

namespace mote {

/// The speed, in residuals, below which the output `hold` acts. It is a learned static friction.
inline constexpr float hold_speed = 0.25F;

/// A particle whose hold exceeds `firm_hold`, and leaves it under this fraction of that speed, is put to rest exactly.
/// Otherwise a settled deposit would creep for ever.
inline constexpr float firm_hold = 0.5F, stopping_fraction = 0.25F;

}  // namespace mote
