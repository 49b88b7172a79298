//! Deep models: the two quantum convolutional networks, and networks of unitary neurons.

mod conv_pool;
mod layers;
mod readout;
mod sampled_conv;
#[cfg(test)]
mod tests;
mod unitary;
mod wiring;

pub use conv_pool::{phase_recognition, recognize_phase};
pub use layers::{count_layers, first_layers};
pub use readout::{Noise, ReadoutOptions, Weighting};
pub use sampled_conv::{Pooling, SampledConv};
pub use unitary::UnitaryNetwork;
pub use wiring::{Element, UnitaryParams};
