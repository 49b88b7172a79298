//! Overlap tests, the distance to a mean, and tomography.

use ketlearn::primitives::frequency;
use ketlearn::primitives::{self, Overlap, mean_distance};

use ketlearn::{Error, Method};
use ndarray::Array2;
use numpy::PyArray2;
use pyo3::prelude::*;

use super::{Object, PublicCircuit, Run, Vector, build_detached, compute_detached, extract_vector};
use crate::arrays;
use crate::detach::run_detached;
use crate::error::Result;
use crate::structs::Struct;
use pyo3::types::PyString;

/// An overlap test and its two vectors.
#[pyclass(frozen, module = "ketlearn._core.primitives")]
pub struct OverlapTest(Overlap, Vec<f64>, Vec<f64>);

#[pymethods]
impl OverlapTest {
    /// `test` is the name of the test. Pickles from earlier releases have it in double quotes.
    #[new]
    fn new(test: &str, a: &Object<'_>, b: &Object<'_>) -> Result<Self> {
        let test: Struct<Overlap> = PyString::new(a.py(), test.trim_matches('"')).extract()?;
        Ok(Self(test.0, extract_vector("a", a)?, extract_vector("b", b)?))
    }

    fn __getnewargs__(&self) -> (Struct<Overlap>, &[f64], &[f64]) {
        (Struct(self.0), &self.1, &self.2)
    }

    /// Returns the ancilla's frequency of 0, and the resulting squared distance and inner product.
    fn measure(&self, py: Python<'_>, shots: Option<u64>, run: &Run) -> Result<(f64, f64, f64)> {
        let Self(test, a, b) = self;
        let [aa, bb, ab] = Overlap::products(a, b)?;
        let exact = match run.method {
            Method::Circuit => run_detached(py, || test.run(a, b))?,
            Method::Emulate => test.probability(aa, bb, ab),
        };
        let p0 = frequency(exact, shots, &mut run.make_rng("overlap"));
        Ok((p0, test.squared_distance(p0, aa, bb), test.inner_product(p0, aa, bb)))
    }

    fn build_circuit(&self, py: Python<'_>) -> Result<PublicCircuit> {
        build_detached(py, || self.0.circuit(&self.1, &self.2))
    }
}

/// A query and the members of a cluster.
#[pyclass(frozen, module = "ketlearn._core.primitives")]
pub struct MeanDistance(Vec<f64>, Array2<f64>);

#[pymethods]
impl MeanDistance {
    #[new]
    fn new(query: &Object<'_>, members: &Object<'_>) -> Result<Self> {
        Ok(Self(extract_vector("the query", query)?, arrays::extract_rows("the members", members)?))
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> (&[f64], Bound<'py, PyArray2<f64>>) {
        (&self.0, PyArray2::from_array(py, &self.1))
    }

    fn compute_min_radius(&self) -> f64 {
        mean_distance::min_radius(&self.0, self.1.view())
    }

    fn compute_angle(&self, b: f64) -> Result<f64> {
        Ok(mean_distance::angle(self.1.nrows(), b)?)
    }

    /// Returns the squared distance and the measured frequency of readout B.
    fn measure(&self, py: Python<'_>, radius: f64, shots: Option<u64>, run: &Run) -> Result<(f64, f64)> {
        let exact = run_detached(py, || match run.method {
            Method::Circuit => mean_distance::run(&self.0, self.1.view(), radius),
            Method::Emulate => mean_distance::probability(&self.0, self.1.view(), radius),
        })?;
        let measured_frequency = frequency(exact, shots, &mut run.make_rng("mean distance"));
        Ok((mean_distance::squared_distance(measured_frequency, radius), measured_frequency))
    }

    /// Returns the squared distance and the two measured frequencies of readout A.
    fn measure_readout_a(
        &self,
        py: Python<'_>,
        b: [f64; 2],
        shots: Option<u64>,
        run: &Run,
    ) -> Result<(f64, [f64; 2])> {
        let (query, members, mut rng) = (&self.0, self.1.view(), run.make_rng("mean distance"));
        let [variance, distance] = mean_distance::published_terms(query, members)?;
        if b[0] == b[1] {
            return Err(Error::invalid("the two weights", "different", format!("{} twice", b[0])).into());
        }
        let mut frequencies = [0.0; 2];
        for (measured_frequency, b) in frequencies.iter_mut().zip(b) {
            self.compute_angle(b)?;
            let exact = match run.method {
                Method::Circuit => run_detached(py, || mean_distance::published_run(query, members, b))?,
                Method::Emulate => mean_distance::published_probability(b, variance, distance),
            };
            *measured_frequency = frequency(exact, shots, &mut rng);
        }
        Ok((mean_distance::published_squared_distance(b, frequencies), frequencies))
    }

    fn build_circuit(&self, py: Python<'_>, radius: f64) -> Result<PublicCircuit> {
        build_detached(py, || mean_distance::circuit(&self.0, self.1.view(), radius))
    }

    fn build_readout_a_circuit(&self, py: Python<'_>, t: f64) -> Result<PublicCircuit> {
        build_detached(py, || mean_distance::published_circuit(&self.0, self.1.view(), t))
    }
}

/// State tomography of a real unit vector.
#[pyclass(frozen, module = "ketlearn._core.primitives")]
pub struct Tomography(Vec<f64>);

#[pymethods]
impl Tomography {
    #[new]
    fn new(x: &Object<'_>) -> Result<Self> {
        Ok(Self(extract_vector("x", x)?))
    }

    fn __getnewargs__(&self) -> (&[f64],) {
        (&self.0,)
    }

    /// Returns the number of copies that bounds the L-infinity or L2 norm of the error by `error`.
    fn count_copies(&self, error: f64, use_linf: bool) -> u64 {
        (if use_linf { primitives::Tomography::linf } else { primitives::Tomography::l2 })(
            self.0.len(),
            error,
        )
        .copies
    }

    fn estimate<'py>(&self, py: Python<'py>, copies: u64, run: &Run) -> Result<Vector<'py>> {
        compute_detached(py, || {
            primitives::Tomography { copies }.estimate(&self.0, run.method, &mut run.make_rng("tomography"))
        })
    }

    /// Returns the distribution of the first round, or of the second if the first's `magnitudes` are set.
    fn compute_probabilities<'py>(
        &self,
        py: Python<'py>,
        magnitudes: Option<Vec<f64>>,
        run: &Run,
    ) -> Result<Vector<'py>> {
        compute_detached(py, || match magnitudes {
            Some(magnitudes) => primitives::Tomography::sign_distribution(&self.0, &magnitudes, run.method),
            None => primitives::Tomography::magnitude_distribution(&self.0, run.method),
        })
    }

    /// Builds the circuit of the round that `magnitudes` selects, as in `compute_probabilities`.
    fn build_circuit(&self, py: Python<'_>, magnitudes: Option<Vec<f64>>) -> Result<PublicCircuit> {
        build_detached(py, || match magnitudes {
            Some(magnitudes) => primitives::Tomography::sign_circuit(&self.0, &magnitudes),
            None => primitives::Tomography::magnitude_circuit(&self.0),
        })
    }
}
