//! Quantum circuits, and a simulator built to run one circuit on many rows of data.
//!
//! Qubit 0 is the leftmost, most significant bit of a basis state, and `RY(t) = exp(-i t Y / 2)`.
//!
//! ```
//! use ketlearn_sim::{Batch, Circuit, Options, PauliSum, Readout};
//! use ndarray::array;
//!
//! let mut circuit = Circuit::new(1)?;
//! let x = circuit.inputs(1)?;
//! let w = circuit.weights("weights", &[1])?;
//! circuit.gate("ry", [&x[0] + &w[0]], [0])?;
//! let program = circuit.compile(Readout::expectations([PauliSum::z(0)]), &Options::default())?;
//!
//! let rows = array![[0.1], [0.2]];
//! let values = program.run(&Batch::new(rows.view(), &[0.3]))?.into_real()?;
//! assert!((values[[1, 0]] - 0.5f64.cos()).abs() < 1e-12);
//! # Ok::<(), ketlearn_sim::Error>(())
//! ```

pub mod backend;
pub mod circuit;
pub mod evolution;
pub mod math;
pub mod plan;
pub mod qasm;
mod runtime;
pub mod support;

pub use backend::cpu::Cpu;
pub use backend::executor::{Batch, Cotangent, Executable, Executor, Gradients, Precision, Values};
pub use circuit::expr::Expr;
pub use circuit::noise::NoiseModel;
pub use circuit::pauli::{Pauli, PauliString, PauliSum};
pub use circuit::readout::{Observable, Readout};
pub use circuit::{Channel, Circuit, Control, Encoding, Gate, Instruction, Operation, Resources};
pub use math::matrix::Matrix;
pub use num_complex::{Complex32, Complex64};
pub use runtime::options::{Gradient, MAX_REPEATS, MAX_SHOTS, Options};
pub use runtime::program::{Jacobian, Program, Pullback};
pub use support::error::{Error, Result, tuple};
