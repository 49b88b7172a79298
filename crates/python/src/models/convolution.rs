//! Bindings for the sampled convolution: the full layer for NumPy, and its stages for PyTorch.

use ketlearn::models::deep::SampledConv;
use ketlearn::sim::support::threads;
use numpy::{IntoPyArray, PyArray4, PyReadonlyArray1, PyReadonlyArray3, PyReadonlyArray4, PyReadwriteArray1};
use pyo3::prelude::*;

use crate::detach::run_detached;
use crate::error::Result;
use crate::structs::Struct;

type Images<'py> = PyReadonlyArray4<'py, f64>;
type ArrayPair<'py> = [Bound<'py, PyArray4<f64>>; 2];

/// The exact products, the patch norms, and the filter norms and biases.
type Products<'py, T> = (PyReadonlyArray3<'py, T>, PyReadonlyArray3<'py, T>, [PyReadonlyArray1<'py, T>; 2]);

#[derive(FromPyObject)]
enum ByPrecision<A, B> {
    Single(A),
    Double(B),
}

macro_rules! dispatch_precision {
    ($value:expr, $pattern:pat => $body:expr) => {
        match $value {
            ByPrecision::Single($pattern) => $body,
            ByPrecision::Double($pattern) => $body,
        }
    };
}

/// A validated layer configuration.
#[pyclass(frozen, module = "ketlearn._core.learn")]
pub struct Convolution(SampledConv);

#[pymethods]
impl Convolution {
    #[new]
    fn new(settings: Struct<SampledConv>) -> Result<Self> {
        let layer = settings.0;
        layer.readout.check()?;
        Ok(Self(layer))
    }

    fn forward<'py>(&self, images: Images<'py>, kernels: Images<'py>, seed: u64) -> Result<ArrayPair<'py>> {
        let (py, images, kernels) = (images.py(), images.as_array(), kernels.as_array());
        let (pooled, sampled) = run_detached(py, || self.0.forward(images, kernels, seed))?;
        Ok([pooled, sampled].map(|array| array.into_pyarray(py)))
    }

    fn backward<'py>(
        &self,
        saved_arrays: [Images<'py>; 3],
        cotangent: Images<'py>,
        seed: u64,
    ) -> Result<ArrayPair<'py>> {
        let (py, saved_arrays, cotangent) =
            (cotangent.py(), saved_arrays.each_ref().map(|array| array.as_array()), cotangent.as_array());
        Ok(run_detached(py, || self.0.backward(saved_arrays, cotangent, seed))?
            .map(|array| array.into_pyarray(py)))
    }

    #[pyo3(signature = (arrays: "tuple[Any, Any, Sequence[Any]]", seed, threads) -> "NDArray[Any]")]
    fn apply_readout<'py>(
        &self,
        py: Python<'py>,
        arrays: ByPrecision<Products<'py, f32>, Products<'py, f64>>,
        seed: u64,
        threads: usize,
    ) -> Result<Bound<'py, PyAny>> {
        let threads = threads::resolve_thread_count(threads.try_into().ok());
        dispatch_precision!(&arrays, (products, patches, filters) => {
            let (products, patches) = (products.as_array(), patches.as_array());
            let filters = filters.each_ref().map(|array| array.as_array());
            let values =
                run_detached(py, || self.0.readout.apply(products, patches, filters, seed, threads))?;
            Ok(values.into_pyarray(py).into_any())
        })
    }

    /// Adds the estimation error to `gradient`, in place.
    fn perturb_gradient(
        &self,
        py: Python<'_>,
        gradient: ByPrecision<PyReadwriteArray1<'_, f32>, PyReadwriteArray1<'_, f64>>,
        is_weight_gradient: bool,
        seed: u64,
    ) -> Result<()> {
        dispatch_precision!(gradient, mut gradient => {
            let gradient = gradient.as_slice_mut().map_err(PyErr::from)?;
            run_detached(py, || self.0.readout.perturb_gradient(gradient, is_weight_gradient, seed))
        })
    }

    fn count_resources(&self, patch_size: usize, output_count: usize) -> Result<Struct<ketlearn::Cost>> {
        Ok(Struct(self.0.readout.resources(patch_size, output_count)?))
    }
}
