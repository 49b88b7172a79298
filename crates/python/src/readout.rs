//! Sums of Pauli strings, and readouts.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ketlearn_sim::{self as sim, Error, Observable, PauliString};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::inspect::PyStaticExpr;
use pyo3::prelude::*;
use pyo3::types::PyType;

use crate::arrays::Constant;
use crate::error::{Result, TracedValueError};
use crate::{arrays, gate, json};

/// A coefficient, and the letter on each qubit.
type Term<Coefficient = f64> = (Coefficient, BTreeMap<usize, String>);

/// A real linear combination of Pauli strings: an observable or a Hamiltonian.
///
/// Build one from `X`, `Y`, `Z` and `I` with `@`, `+`, `-`, and `*` or `/` by a number. Adding a number adds
/// that multiple of the identity. `PauliSum([(0.5, {0: "X", 2: "Z"}), (1.0, {})])` builds one from its
/// terms. Two sums are equal if they have the same terms in the same order.
#[pyclass(module = "ketlearn._core", frozen, eq, from_py_object)]
#[derive(Clone)]
pub struct PauliSum {
    /// An append-only deque of which this sum is a slice. `a + b` extends the deque of the longer
    /// operand where it can, so that adding terms one by one takes linear time.
    buffer: Arc<Mutex<TermBuffer>>,
    range: Range<isize>,
}

struct TermBuffer {
    terms: VecDeque<(f64, PauliString)>,
    /// The indices of `terms`. Those that were prepended have negative ones, so that no index ever changes.
    range: Range<isize>,
}

impl PauliSum {
    pub fn to_native(&self) -> sim::PauliSum {
        let buffer = self.lock_buffer();
        let offset = self.range.start.abs_diff(buffer.range.start);
        sim::PauliSum { terms: buffer.terms.range(offset..offset + self.range.len()).cloned().collect() }
    }

    fn lock_buffer(&self) -> MutexGuard<'_, TermBuffer> {
        self.buffer.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn concatenate(&self, other: &Self) -> Self {
        let is_append = self.range.len() >= other.range.len();
        let (longer, shorter) = if is_append { (self, other) } else { (other, self) };
        // The operands may share a buffer, so the shorter is copied before the lock is taken.
        let terms = shorter.to_native().terms;
        let (mut buffer, mut range) = (longer.lock_buffer(), longer.range.clone());
        if is_append && range.end == buffer.range.end {
            range.end += terms.len() as isize;
            buffer.range.end = range.end;
            buffer.terms.extend(terms);
        } else if !is_append && range.start == buffer.range.start {
            range.start -= terms.len() as isize;
            buffer.range.start = range.start;
            terms.into_iter().rev().for_each(|term| buffer.terms.push_front(term));
        } else {
            drop(buffer);
            return (self.to_native() + other.to_native()).into();
        }
        Self { buffer: longer.buffer.clone(), range }
    }
}

impl From<sim::PauliSum> for PauliSum {
    fn from(sum: sim::PauliSum) -> Self {
        let range = 0..sum.terms.len() as isize;
        Self { buffer: Arc::new(TermBuffer { terms: sum.terms.into(), range: range.clone() }.into()), range }
    }
}

impl PartialEq for PauliSum {
    fn eq(&self, other: &Self) -> bool {
        self.to_native() == other.to_native()
    }
}

/// The operand of an operator as a number, or `None` if it is of another type. A traced number is an error.
fn extract_number(operand: &Bound<'_, PyAny>) -> PyResult<Option<f64>> {
    match operand.extract() {
        Ok(Constant(number)) => Ok(Some(number)),
        Err(error) if error.is_instance_of::<TracedValueError>(operand.py()) => Err(error),
        Err(_) => Ok(None),
    }
}

/// The operand of `+` or `-`, or `None` if it is neither a sum nor a number.
fn extract_addend(operand: &Bound<'_, PyAny>) -> PyResult<Option<PauliSum>> {
    if let Ok(sum) = operand.cast::<PauliSum>() {
        return Ok(Some(sum.get().clone()));
    }
    Ok(extract_number(operand)?.map(|number| match number {
        // Python's `sum` starts from 0, which must not add a term.
        0.0 => sim::PauliSum::default().into(),
        _ => (sim::PauliSum::from(PauliString::default()) * number).into(),
    }))
}

/// The result of an operator. `None` converts to `NotImplemented`, so Python tries the other operand.
struct OperatorResult(Option<PauliSum>);

impl<'py> IntoPyObject<'py> for OperatorResult {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;
    const OUTPUT_TYPE: PyStaticExpr = <PauliSum as IntoPyObject<'py>>::OUTPUT_TYPE;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.0.map_or_else(|| Ok(py.NotImplemented().into_bound(py)), |sum| sum.into_bound_py_any(py))
    }
}

#[pymethods]
impl PauliSum {
    #[new]
    #[pyo3(signature = (terms: "Sequence[tuple[float, dict[int, str]]]"))]
    fn new(terms: Vec<Term<Constant>>) -> Result<Self> {
        let term = |(Constant(coefficient), letters): Term<Constant>| {
            let factors =
                letters.iter().map(|(&qubit, text)| Ok((qubit, gate::parse_pauli("a Pauli factor", text)?)));
            Ok((coefficient, PauliString::new(factors.collect::<Result<Vec<_>>>()?)?))
        };
        Ok(sim::PauliSum { terms: terms.into_iter().map(term).collect::<Result<_>>()? }.into())
    }

    /// Each coefficient, with a dict of the letter on each qubit.
    #[getter]
    fn terms(&self) -> Vec<Term> {
        let letters = |string: &PauliString| {
            string.factors().iter().map(|(qubit, letter)| (*qubit, format!("{letter:?}"))).collect()
        };
        self.to_native().terms.iter().map(|(coefficient, string)| (*coefficient, letters(string))).collect()
    }

    fn __matmul__(&self, other: &Self) -> Result<Self> {
        Ok(self.to_native().tensor(&other.to_native())?.into())
    }

    fn __add__(&self, other: &Bound<'_, PyAny>) -> PyResult<OperatorResult> {
        Ok(OperatorResult(extract_addend(other)?.map(|other| self.concatenate(&other))))
    }

    fn __radd__(&self, other: &Bound<'_, PyAny>) -> PyResult<OperatorResult> {
        Ok(OperatorResult(extract_addend(other)?.map(|other| other.concatenate(self))))
    }

    fn __sub__(&self, other: &Bound<'_, PyAny>) -> PyResult<OperatorResult> {
        Ok(OperatorResult(extract_addend(other)?.map(|other| self.concatenate(&other.__neg__()))))
    }

    fn __rsub__(&self, other: &Bound<'_, PyAny>) -> PyResult<OperatorResult> {
        self.__neg__().__radd__(other)
    }

    fn __mul__(&self, factor: &Bound<'_, PyAny>) -> PyResult<OperatorResult> {
        if factor.is_instance_of::<Self>() {
            return Err(PyTypeError::new_err(format!(
                "* scales an observable by a number; got {factor}. Use @ for a product of observables"
            )));
        }
        Ok(OperatorResult(extract_number(factor)?.map(|factor| (self.to_native() * factor).into())))
    }

    fn __rmul__(&self, factor: &Bound<'_, PyAny>) -> PyResult<OperatorResult> {
        self.__mul__(factor)
    }

    fn __truediv__(&self, divisor: &Bound<'_, PyAny>) -> Result<OperatorResult> {
        let number = extract_number(divisor)?;
        if number == Some(0.0) {
            return Err(Error::invalid("the divisor of an observable", "nonzero", 0).into());
        }
        Ok(OperatorResult(number.map(|number| (self.to_native() * number.recip()).into())))
    }

    fn __neg__(&self) -> Self {
        (self.to_native() * -1.0).into()
    }

    fn __reduce__<'py>(slf: &Bound<'py, Self>) -> (Bound<'py, PyType>, (Vec<Term>,)) {
        (slf.get_type(), (slf.get().terms(),))
    }

    fn __repr__(&self) -> String {
        self.to_native().to_string()
    }
}

/// What a program returns for each row.
#[pyclass(module = "ketlearn._core", frozen)]
pub struct Readout(pub sim::Readout);

#[derive(FromPyObject)]
enum ObservableArgument<'py> {
    Paulis(PauliSum),
    Matrix(Bound<'py, PyAny>, Vec<usize>),
}

#[pymethods]
impl Readout {
    /// The expectation value of each sum of Pauli strings, or matrix with its qubits.
    #[staticmethod]
    fn expectations(observables: Vec<ObservableArgument<'_>>) -> Result<Self> {
        let observable = |argument| match argument {
            ObservableArgument::Paulis(sum) => Ok(Observable::Paulis(sum.to_native())),
            ObservableArgument::Matrix(matrix, qubits) => Ok(Observable::Matrix(
                Arc::new(arrays::extract_matrix("the matrix of an observable", &matrix)?),
                qubits,
            )),
        };
        Ok(Self(sim::Readout::Expectations(observables.into_iter().map(observable).collect::<Result<_>>()?)))
    }

    /// The probability of each value of these qubits.
    #[staticmethod]
    fn probabilities(qubits: Vec<usize>) -> Self {
        Self(sim::Readout::Probabilities(qubits))
    }

    /// The state.
    #[staticmethod]
    fn state() -> Self {
        Self(sim::Readout::State)
    }

    /// Deserializes a pickled readout.
    #[classmethod]
    fn from_json(_class: &Bound<'_, PyType>, text: &str) -> Result<Self> {
        json::deserialize("a stored readout", text).map(Self)
    }

    fn __reduce__<'py>(slf: &Bound<'py, Self>) -> PyResult<json::ReduceTuple<'py>> {
        json::reduce(slf, &slf.get().0)
    }
}
