//! The back end that runs the circuits of a program, a kernel or a variational model.

use std::sync::Arc;

use ndarray::Array2;

use crate::accelerator::Vectors;
use crate::reference::Reference;
use crate::sampler::{Hardware, Remote, Sampler};
use crate::{Circuit, Cpu, Error, Executor, Options, Result};

/// What a [`Device`] can do. Algorithms read these fields, and never test the type of the back end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Capabilities {
    /// Whether it returns exact states and expectation values, and not only measurement outcomes.
    pub returns_states: bool,
    /// Whether it can apply a noise model.
    pub simulates_noise: bool,
    /// Whether its measurement outcomes are determined by the seed.
    pub accepts_seed: bool,
    /// Whether it splits and schedules large batches itself, so that callers should submit few of them.
    pub schedules_batches: bool,
    /// Whether it implements [`Device::compute_inner_products`].
    pub computes_inner_products: bool,
    /// The shots that it takes when none are requested. `None` is infinitely many.
    pub default_shots: Option<u64>,
}

/// A simulator or a [`Sampler`]. The default is the CPU. It is never stored in a model file.
#[derive(Debug, Clone)]
pub struct Device {
    name: Arc<str>,
    executor: Arc<dyn Executor>,
}

impl Default for Device {
    fn default() -> Self {
        Self { name: "cpu".into(), executor: Options::default().executor }
    }
}

impl From<Arc<dyn Sampler>> for Device {
    fn from(sampler: Arc<dyn Sampler>) -> Self {
        Self { name: "sampler".into(), executor: Arc::new(Hardware(sampler)) }
    }
}

impl Device {
    /// Opens a simulator: `"cpu"`; `"cuda"`, or `"cuda:1"` for the second GPU; or `"reference"`, the unoptimized
    /// simulator against which the others are tested.
    pub fn open(name: &str) -> Result<Self> {
        #[cfg(feature = "cuda")]
        if let Some(ordinal) =
            (name == "cuda").then_some(0).or_else(|| name.strip_prefix("cuda:")?.parse().ok())
        {
            return Ok(Self { name: name.into(), executor: Arc::new(ketlearn_gpu::Gpu::open(ordinal)?) });
        }
        let executor: Arc<dyn Executor> = match name {
            "cpu" => Arc::new(Cpu::default()),
            "reference" => Arc::new(Reference),
            _ => {
                let gpu_names = if cfg!(feature = "cuda") { r#""cuda", "cuda:N", "# } else { "" };
                let allowed = format!(r#""cpu", {gpu_names}"reference" or a sampler"#);
                return Err(Error::invalid("device", allowed, format!("{name:?}")));
            }
        };
        Ok(Self { name: name.into(), executor })
    }

    /// Selects the NVRTC library that compiles the GPU's kernels, instead of one on the library path.
    #[cfg(feature = "cuda")]
    pub fn set_nvrtc_path(path: std::path::PathBuf) {
        ketlearn_gpu::set_nvrtc_path(path);
    }

    /// The name that was passed to [`open`](Self::open), or `"sampler"`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the device can do.
    pub fn capabilities(&self) -> Capabilities {
        let (sampler, has_accelerator) = (self.executor.sampler(), self.executor.accelerator().is_some());
        Capabilities {
            returns_states: sampler.is_none(),
            simulates_noise: sampler.is_none(),
            accepts_seed: sampler.is_none(),
            schedules_batches: sampler.is_some() || has_accelerator,
            computes_inner_products: has_accelerator,
            default_shots: sampler.map(Sampler::default_shots),
        }
    }

    /// Returns the `requested` shots or, if they are infinite, [`Capabilities::default_shots`].
    pub fn resolve_shots(&self, requested: Option<u64>) -> Option<u64> {
        requested.or(self.capabilities().default_shots)
    }

    /// Returns `options` with this device's executor and shots.
    pub fn apply_to(&self, options: Options) -> Options {
        Options { executor: self.executor.clone(), shots: self.resolve_shots(options.shots), ..options }
    }

    /// Computes the inner product of each pair of vectors, or its squared modulus if they are complex.
    pub fn compute_inner_products(&self, left: Vectors<'_>, right: Vectors<'_>) -> Result<Array2<f64>> {
        let accelerator = self.executor.accelerator();
        Ok(accelerator
            .ok_or_else(|| self.reject("computing inner products"))?
            .compute_products(left, right)?)
    }

    /// Loads a circuit with measurements, on a device without [`Capabilities::returns_states`].
    pub(crate) fn load_for_sampling(&self, circuit: &Circuit) -> Result<Remote> {
        Ok(Remote::new(self.executor.sampler().ok_or_else(|| self.reject("submitting a job"))?, circuit)?)
    }

    fn reject(&self, operation: &str) -> Error {
        Error::unsupported(operation, format!("device={:?} does not implement it", self.name))
    }
}

/// The schema of [`Precision`](crate::Precision), which is defined in a crate that does not depend on `schemars`.
#[derive(schemars::JsonSchema)]
#[schemars(rename = "Precision", rename_all = "lowercase")]
#[expect(dead_code, reason = "only its schema is used")]
pub(crate) enum PrecisionSchema {
    Float32,
    Float64,
}
