//! The private module `ketlearn._core`. It converts arguments and results, and implements no algorithms.
//!
//! `scripts/generate_stubs.py` generates its type stubs from the introspection data that PyO3 embeds.

mod algorithms;
pub mod arrays;
mod call;
pub mod circuit;
mod context;
pub mod detach;
mod device;
pub mod error;
mod evaluation;
mod evolution;
mod expr;
mod float_mode;
mod gate;
mod json;
mod model;
mod models;
mod noise;
mod primitives;
mod program;
mod pullback;
mod readout;
mod resident;
mod settings;
mod structs;
mod table;
mod templates;
mod weights;

use pyo3::prelude::*;

/// The native module of ketlearn. Its names may change in any release.
#[pymodule(module = "ketlearn")]
mod _core {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        circuit::Circuit,
        evolution::{Dynamics, Operator, build_trotter_circuit},
        expr::Expr,
        gate::Gate,
        model::Model,
        noise::{Channel, NoiseModel},
        program::Program,
        pullback::Pullback,
        readout::{PauliSum, Readout},
        resident::ResidentCall,
        table::{Table, Target},
    };

    #[pymodule_export]
    #[allow(non_upper_case_globals, reason = "Python's convention")]
    const __version__: &str = env!("CARGO_PKG_VERSION");

    /// Models, algorithms, evaluation and templates. Pickles refer to this module by name.
    #[pymodule]
    mod learn {
        #[pymodule_export]
        use crate::{
            algorithms::bayes::Network,
            algorithms::dissipative::run_dissipative_computation,
            algorithms::graph::{Graph, OpenWalk, Walk},
            algorithms::linear_systems::HhlSolution,
            evaluation::compare::{run_comparison, write_text},
            evaluation::diagnostics::Diagnostics,
            models::boltzmann::Boltzmann,
            models::cluster::Clustering,
            models::convolution::Convolution,
            models::deep::Deep,
            models::kernel::Kernel,
            models::linalg::Linalg,
            models::memory::Memory,
            models::neighbors::Neighbors,
            models::neuron::{MeasuredWalk, Neurons},
            models::transfer::Transfer,
            models::variational::fit_variational,
            templates::Templates,
        };
    }

    /// Bindings for `ketlearn.primitives`. Pickles refer to this module by name.
    #[pymodule]
    mod primitives {
        #[pymodule_export]
        use crate::primitives::{
            Run,
            estimation::{AmplitudeEstimation, PhaseEstimation},
            qram::Qram,
            search::{MinimumFinding, Search},
            vectors::{MeanDistance, OverlapTest, Tomography},
        };
    }

    /// Runs the `ketlearn` command, and returns its exit status.
    #[pyfunction]
    fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> PyResult<u8> {
        if arguments.iter().any(|argument| argument.to_string_lossy().contains("cuda")) {
            crate::device::locate_nvrtc(py)?;
        }
        Ok(py.detach(|| ketlearn_cli::run(arguments)))
    }

    /// Registers the submodules in `sys.modules`, where `import` and `pickle` resolve them.
    #[pymodule_init]
    fn register_submodules(module: &Bound<'_, PyModule>) -> PyResult<()> {
        let modules = module.py().import("sys")?.getattr("modules")?;
        for name in ["learn", "primitives"] {
            let (submodule, path) = (module.getattr(name)?, format!("ketlearn._core.{name}"));
            submodule.setattr("__name__", &path)?;
            modules.set_item(path, submodule)?;
        }
        Ok(())
    }
}
