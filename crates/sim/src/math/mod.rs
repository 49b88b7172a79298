//! Numerical routines that the simulator and the algorithms share.

mod eigen;
pub mod lanczos;
pub mod matrix;
mod norm;
pub mod simd;

pub use eigen::{eigh, eigh_faer};
pub use norm::{array_norm, norm};

/// `f64` or `Complex64`. A slice of either can be reinterpreted as a slice of `f64`.
pub trait Scalar: faer::traits::ComplexField<Real = f64> + bytemuck::Pod + Send {}

impl Scalar for f64 {}
impl Scalar for num_complex::Complex64 {}
