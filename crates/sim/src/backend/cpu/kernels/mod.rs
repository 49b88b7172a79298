//! The loops over amplitudes. They are independent of gate names, and generic over the vector type.
//!
//! A backward kernel propagates the state `psi` and the cotangent `lambda` backward through a step, and adds *twice*
//! the gradient of each angle to its accumulator, since the kernels use half angles.

pub mod matrix;
pub mod pauli;
pub mod phase;
pub mod product;
pub mod rotation;
pub mod transfer;
mod walsh;
