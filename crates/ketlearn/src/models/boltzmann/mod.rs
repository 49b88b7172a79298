//! Boltzmann machines, classical and quantum (Amin et al. 2018).
//!
//! ```
//! use ketlearn::models::boltzmann::{BoltzmannMachine, BoltzmannParams};
//! use ketlearn::{ndarray::array, prelude::*};
//!
//! let rows = array![[0.0, 0.0], [1.0, 1.0], [1.0, 1.0]];
//! let machine = BoltzmannMachine::fit(&BoltzmannParams::default(), &Samples::from(rows.view()), &mut FitContext::default())?;
//! let logs = machine.log_probabilities(array![[1.0, 1.0], [1.0, 0.0]].view(), &ExecutionContext::default())?;
//! assert!(logs[0].exp() > 0.6 && logs[1].exp() < 0.02);
//! # Ok::<(), ketlearn::Error>(())
//! ```

mod machine;
mod params;
#[cfg(test)]
mod tests;
mod training;

pub use machine::{BoltzmannMachine, Summary};
pub use params::{BoltzmannParams, Kind};
