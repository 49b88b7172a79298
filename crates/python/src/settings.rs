//! The options of a run, as Python passes and pickles them.

use std::num::NonZero;

use ketlearn_sim::{Error, Gradient, Options, Precision};
use pyo3::prelude::*;

use crate::device;
use crate::error::Result;
use crate::noise::NoiseModel;

/// A dict with the keywords of `Circuit.compile`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Settings {
    pub dtype: String,
    threads: Option<NonZero<usize>>,
    pub device: Py<PyAny>,
    shots: Option<u64>,
    gradient: GradientArgument,
    input_gradients: bool,
    noise: Option<NoiseModel>,
    trajectories: Option<usize>,
}

/// A gradient method: its name, or the step and the directions of SPSA.
#[derive(FromPyObject)]
enum GradientArgument {
    Named(String),
    Spsa(f64, usize),
}

impl Settings {
    /// Converts the settings to the simulator's options.
    pub fn to_options(&self, py: Python<'_>) -> Result<Options> {
        let dtype = match &self.dtype[..] {
            "float32" => Precision::Float32,
            "float64" => Precision::Float64,
            other => return Err(Error::invalid("dtype", "float32 or float64", other).into()),
        };
        let gradient = match &self.gradient {
            &GradientArgument::Spsa(step, directions) => Gradient::Spsa { step, directions },
            GradientArgument::Named(name) => match &name[..] {
                "auto" => Gradient::Auto,
                "adjoint" => Gradient::Adjoint,
                "parameter-shift" => Gradient::ParameterShift,
                "spsa" => Gradient::SPSA,
                other => {
                    let allowed = r#""auto", "adjoint", "parameter-shift" or "spsa""#;
                    return Err(Error::invalid("gradient", allowed, format!("{other:?}")).into());
                }
            },
        };
        let Self { threads, shots, input_gradients, trajectories, .. } = *self;
        let noise = self.noise.clone().unwrap_or_default().0;
        let options = Options {
            dtype,
            threads,
            shots,
            gradient,
            input_gradients,
            noise,
            trajectories,
            ..Options::default()
        };
        Ok(device::resolve(self.device.bind(py))?.apply_to(options))
    }
}

/// Extracts `seed`. If it is `None`, draws a new seed when `options` require sampling.
pub fn resolve_seed(py: Python<'_>, seed: Option<&Bound<'_, PyAny>>, options: &Options) -> Result<u64> {
    Ok(match seed {
        Some(seed) => {
            seed.extract().map_err(|_| Error::invalid("the seed", "an integer from 0 to 2**64 - 1", seed))?
        }
        // The operating system's source has no state that forked workers could share.
        None if options.is_random() => py.import("secrets")?.call_method1("randbits", (64,))?.extract()?,
        None => 0,
    })
}
