//! Hamiltonians, whose terms may change with time.

use std::fmt;
use std::sync::Arc;

use super::Operator;
use super::diagonals::Diagonals;
use crate::{Error, PauliSum, Result};

/// The number of intervals of the grid on which a function is sampled.
const GRID_INTERVALS: usize = 10_240;

/// Deviations from a polynomial up to this fraction of a function's largest value may be rounding errors.
const NOISE_FLOOR: f64 = 1e-10;

/// A sum of Hermitian operators with real coefficients. The default is zero.
#[derive(Debug, Clone, Default)]
pub struct Hamiltonian {
    /// Each coefficient with its operator.
    pub terms: Vec<(Coefficient, Operator)>,
}

/// A real function of time.
#[derive(Clone)]
pub enum Coefficient {
    /// A number.
    Constant(f64),
    /// Piecewise linear interpolation of samples.
    Sampled(Schedule),
    /// Any function. It is first sampled on a grid, so that no pulse of at least 1e-4 of the duration is missed.
    Function(Arc<dyn Fn(f64) -> f64 + Send + Sync>),
}

/// A chunkwise linear function, constant outside its samples. No integration step crosses a sample.
#[derive(Debug, Clone)]
pub struct Schedule {
    times: Vec<f64>,
    values: Vec<f64>,
}

impl Schedule {
    /// Creates a schedule from strictly increasing times, and the value at each.
    pub fn new(times: Vec<f64>, values: Vec<f64>) -> Result<Self> {
        Error::check_shape("the values of a schedule", &[times.len()], &[values.len()])?;
        Error::check_finite(times.iter().copied(), |i| format!("time {i} of a schedule"))?;
        Error::check_finite(values.iter().copied(), |i| format!("value {i} of a schedule"))?;
        if times.is_empty() {
            return Err(Error::invalid("the number of samples of a schedule", "at least 1", 0));
        }
        match times.windows(2).find(|pair| pair[0] >= pair[1]) {
            Some(pair) => Err(Error::invalid(
                "the times of a schedule",
                "strictly increasing",
                format!("{} after {}", pair[1], pair[0]),
            )),
            None => Ok(Self { times, values }),
        }
    }

    /// The value at a time.
    pub fn at(&self, time: f64) -> f64 {
        let Self { times, values } = self;
        match times.partition_point(|&sample| sample <= time) {
            0 => values[0],
            i if i == times.len() => values[i - 1],
            i => {
                values[i - 1]
                    + (values[i] - values[i - 1]) * (time - times[i - 1]) / (times[i] - times[i - 1])
            }
        }
    }
}

impl Hamiltonian {
    /// Returns the sum of the constant terms followed by each time-dependent term, and their coefficients.
    pub(super) fn lower(&self, qubit_count: usize, duration: f64) -> Result<(Vec<Diagonals>, Drive)> {
        let (mut constant, mut operators, mut terms) = (Operator::default(), Vec::new(), Vec::new());
        for (index, (coefficient, operator)) in self.terms.iter().enumerate() {
            if let Coefficient::Constant(factor) = *coefficient {
                constant = constant + operator.clone() * factor;
            } else {
                let diagonals =
                    Diagonals::hermitian(&format!("term {index} of the Hamiltonian"), operator, qubit_count)?;
                terms.push(DrivenTerm::new(index, coefficient, diagonals.norm_bound(), duration)?);
                operators.push(diagonals);
            }
        }
        operators.insert(0, Diagonals::hermitian("the Hamiltonian", &constant, qubit_count)?);
        Ok((operators, Drive { terms, spacing: duration / GRID_INTERVALS as f64 }))
    }

    pub(super) fn is_constant(&self) -> bool {
        self.terms.iter().all(|term| matches!(term.0, Coefficient::Constant(_)))
    }
}

/// A term whose coefficient changes with time.
#[derive(Debug)]
struct DrivenTerm {
    index: usize,
    coefficient: Coefficient,
    operator_norm: f64,
    /// The values of a function on the grid.
    samples: Vec<f64>,
    noise: f64,
}

impl DrivenTerm {
    fn new(index: usize, coefficient: &Coefficient, operator_norm: f64, duration: f64) -> Result<Self> {
        let mut term =
            Self { index, coefficient: coefficient.clone(), operator_norm, samples: Vec::new(), noise: 0.0 };
        if matches!(coefficient, Coefficient::Function(_)) {
            let spacing = duration / GRID_INTERVALS as f64;
            term.samples =
                (0..GRID_INTERVALS).map(|k| term.evaluate(k as f64 * spacing)).collect::<Result<_>>()?;
            term.noise = NOISE_FLOOR * term.samples.iter().fold(0.0, |max, sample| sample.abs().max(max));
        }
        Ok(term)
    }

    fn evaluate(&self, time: f64) -> Result<f64> {
        let value = match &self.coefficient {
            Coefficient::Constant(value) => *value,
            Coefficient::Sampled(schedule) => schedule.at(time),
            Coefficient::Function(function) => function(time),
        };
        Error::check_finite([value], |_| format!("the coefficient of term {} at time {time}", self.index))?;
        Ok(value)
    }
}

/// The coefficients that change with time.
#[derive(Debug)]
pub(super) struct Drive {
    terms: Vec<DrivenTerm>,
    spacing: f64,
}

impl Drive {
    pub fn is_constant(&self) -> bool {
        self.terms.is_empty()
    }

    /// Writes 1, for the constant terms, and then each coefficient.
    pub fn evaluate(&self, time: f64, values: &mut Vec<f64>) -> Result<()> {
        values.clear();
        values.push(1.0);
        self.terms.iter().try_for_each(|term| term.evaluate(time).map(|value| values.push(value)))
    }

    /// The first sample of any schedule after `time`. No step may cross it.
    pub fn find_next_breakpoint(&self, time: f64) -> f64 {
        let find = |term: &DrivenTerm| match &term.coefficient {
            Coefficient::Sampled(Schedule { times, .. }) => {
                times.get(times.partition_point(|&sample| sample <= time)).copied()
            }
            _ => None,
        };
        self.terms.iter().filter_map(find).fold(f64::INFINITY, f64::min)
    }

    /// The norm of the part of the Hamiltonian that a step does not resolve: the deviation of the grid samples within
    /// the step from the polynomial through its stages. `values` are from [`evaluate`](Self::evaluate) at `start +
    /// nodes[i] * length`.
    pub fn measure_unresolved_norm<const N: usize>(
        &self,
        start: f64,
        length: f64,
        nodes: [f64; N],
        values: &[Vec<f64>; N],
    ) -> f64 {
        let inside = (start / self.spacing) as usize + 1..((start + length) / self.spacing).ceil() as usize;
        let measure_term = |(position, term): (usize, &DrivenTerm)| {
            // Newton's divided differences.
            let mut differences = values.each_ref().map(|values| values[1 + position]);
            for (order, i) in (1..N).flat_map(|order| (order..N).rev().map(move |i| (order, i))) {
                differences[i] = (differences[i] - differences[i - 1]) / (nodes[i] - nodes[i - order]);
            }
            let deviations = inside.clone().map_while(|k| {
                let x = (k as f64 * self.spacing - start) / length;
                let interpolated = (0..N).rfold(0.0, |sum, i| sum * (x - nodes[i]) + differences[i]);
                Some((term.samples.get(k)? - interpolated).abs() - term.noise)
            });
            term.operator_norm * deviations.fold(0.0, f64::max)
        };
        self.terms.iter().enumerate().map(measure_term).sum()
    }
}

impl From<Operator> for Hamiltonian {
    fn from(operator: Operator) -> Self {
        Self { terms: vec![(Coefficient::Constant(1.0), operator)] }
    }
}

impl From<PauliSum> for Hamiltonian {
    fn from(sum: PauliSum) -> Self {
        Operator::from(sum).into()
    }
}

impl fmt::Debug for Coefficient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Constant(value) => value.fmt(f),
            Self::Sampled(schedule) => schedule.fmt(f),
            Self::Function(_) => f.write_str("Function"),
        }
    }
}
