//! The derivative of values and gradients along a direction, from which all second derivatives follow.
//!
//! The expressions are differentiated symbolically. Along a line in the shiftable circuit's angles, values and
//! gradients are trigonometric sums with a known maximum frequency. An eighth-order central difference, with a step
//! scaled to that frequency, is therefore accurate to about ten digits, and costs nine gradients for any number of
//! angles.

use ndarray::{Array2, ArrayView1, ArrayView2, Axis, concatenate, s};
use num_complex::Complex64;

use super::shiftable_circuit::{Kind, ShiftableCircuit};
use crate::backend::chunking;
use crate::backend::columns::{Columns, Point};
use crate::circuit::expr::Node;
use crate::math::array_norm;
use crate::runtime;
use crate::{Batch, Circuit, Cotangent, Executable, Expr, Gradients, Options, Readout, Result, Values};

/// The weights of `f(k h) - f(-k h)`, for `k` from 1, in `h f'(0)`.
const STENCIL: [f64; 4] = [4.0 / 5.0, -1.0 / 5.0, 4.0 / 105.0, -1.0 / 280.0];

/// The step, times the bound on the frequencies. The relative error is about its eighth power over 630.
const STEP: f64 = 0.1;

/// A circuit, compiled for second derivatives.
pub struct SecondOrder {
    kinds: Vec<Kind>,
    /// The shiftable circuit's angles and then their tangents, as functions of the symbols and their tangents. The
    /// first entry treats inputs as constant, so they may lie where a derivative is infinite, as for `arccos` at 1.
    columns: [Columns; 2],
    executable: Box<dyn Executable>,
    width: usize,
    reads_state: bool,
}

impl SecondOrder {
    pub fn new(circuit: &Circuit, readout: &Readout, options: &Options) -> Result<Self> {
        let ShiftableCircuit { circuit: shiftable, columns, kinds, .. } =
            ShiftableCircuit::new(circuit, |_| true, false)?;
        let with_rates = |inputs_vary: bool| {
            let rates = Expr::compute_tangents(columns.expressions(), |symbol| match symbol {
                Node::Input(index) => inputs_vary.then(|| Expr::new(Node::Input(index + circuit.n_inputs()))),
                Node::Weight(index) => Some(Expr::new(Node::Weight(index + circuit.n_weights()))),
                _ => unreachable!("only symbols have a rate of their own"),
            });
            Columns::new([columns.expressions(), &rates].concat())
        };
        Ok(Self {
            columns: [false, true].map(with_rates),
            kinds,
            executable: runtime::compile_readout(&shiftable, readout, &options.exact())?,
            width: readout.width(circuit),
            reads_state: matches!(readout, Readout::State),
        })
    }

    /// A bound on the frequencies along `rates`, or on the inverse distance to a zero vector of amplitudes.
    fn bound_bandwidth(&self, angles: ArrayView1<'_, f64>, rates: ArrayView1<'_, f64>) -> f64 {
        let column_bandwidth = |(column, kind): (usize, &Kind)| match kind {
            Kind::Angle(_) => rates[column].abs(),
            Kind::Coefficient | Kind::Entry => 2.0 * rates[column].abs(),
            Kind::Amplitude(array) if array.start == column => {
                8.0 * array_norm(rates.slice(s![array.clone()])) / array_norm(angles.slice(s![array.clone()]))
            }
            Kind::Amplitude(_) => 0.0,
        };
        self.kinds.iter().enumerate().map(column_bandwidth).sum()
    }

    /// Computes the directional derivative of the values along `direction`.
    pub fn differentiate_values(&self, batch: &Batch<'_>, direction: &Gradients) -> Result<Values> {
        let (columns, bytes_per_row) = self.select_columns(batch, direction);
        chunking::collect_values(batch, bytes_per_row, |chunk| {
            let line = self.build_line(columns, chunk, chunk.first_row - batch.first_row, direction)?;
            let mut rates = Array2::<Complex64>::zeros((chunk.rows(), self.width));
            for (k, weight) in iter_stencil() {
                rates += &(line.run_displaced(k, |displaced| self.executable.run(displaced))?.into_complex()
                    * (weight / &line.steps));
            }
            Ok(if self.reads_state { Values::Complex64(rates) } else { Values::Real(rates.mapv(|z| z.re)) })
        })
    }

    /// Computes the directional derivative of the gradients for `cotangent`.
    pub fn differentiate_gradients(
        &self,
        batch: &Batch<'_>,
        cotangent: Cotangent<'_>,
        direction: &Gradients,
    ) -> Result<Gradients> {
        let (columns, bytes_per_row) = self.select_columns(batch, direction);
        chunking::collect_gradients(batch, bytes_per_row, |chunk, rows| {
            let line = self.build_line(columns, chunk, rows.start, direction)?;
            let pull = |k| {
                line.run_displaced(k, |displaced| {
                    self.executable.backward(displaced, cotangent.slice(rows.clone()), None)
                })
            };
            let center = pull(0.0)?;
            let mut derivatives = Array2::zeros(center.inputs.dim());
            let mut states = center.states.map(|array| Array2::zeros(array.dim()));
            for (k, weight) in iter_stencil() {
                let (displaced, weight) = (pull(k)?, weight / &line.steps);
                derivatives += &(displaced.inputs * &weight);
                states.iter_mut().zip(displaced.states).for_each(|(sum, term)| *sum += &(term * &weight));
            }
            let both =
                columns.pull_back(&line.point, concatenate![Axis(1), derivatives, center.inputs].view());
            let inputs = both.inputs.slice(s![.., ..chunk.inputs.ncols()]).to_owned();
            Ok(Gradients { inputs, weights: both.weights[..batch.weights.len()].into(), states })
        })
    }

    /// Returns the columns for `direction`, and the bytes per row.
    fn select_columns(&self, batch: &Batch<'_>, direction: &Gradients) -> (&Columns, usize) {
        let columns = &self.columns[usize::from(direction.inputs.iter().any(|&rate| rate != 0.0))];
        let state = batch.states.map_or(0, |states| states.ncols());
        (columns, 4 * columns.bytes_per_row() + 64 * (self.width + state))
    }

    /// The line through a `chunk`, whose rates begin in row `start` of `direction`.
    fn build_line<'a>(
        &self,
        columns: &Columns,
        chunk: &'a Batch<'_>,
        start: usize,
        direction: &'a Gradients,
    ) -> Result<Line<'a>> {
        let rows = s![start..start + chunk.rows(), ..];
        let inputs = concatenate![Axis(1), chunk.inputs, direction.inputs.slice(rows)];
        let weights = [chunk.weights, &direction.weights].concat();
        let point = columns.evaluate(&Batch { inputs: inputs.view(), weights: &weights, ..chunk.view() })?;
        let (angles, rates) = point.values.view().split_at(Axis(1), self.kinds.len());
        let state_rates = direction.states.as_ref().map(|array| array.slice(rows));
        let steps = Array2::from_shape_fn((chunk.rows(), 1), |(row, _)| {
            let state_rate_norm = state_rates.map_or(0.0, |array| array_norm(array.row(row)));
            let bandwidth = self.bound_bandwidth(angles.row(row), rates.row(row)) + state_rate_norm;
            if bandwidth > 1e-300 { STEP / bandwidth } else { 1.0 }
        });
        Ok(Line { chunk: chunk.view(), point, state_rates, steps })
    }
}

/// Each multiple of the step, with its weight.
fn iter_stencil() -> impl Iterator<Item = (f64, f64)> {
    (1..).map(f64::from).zip(STENCIL).flat_map(|(k, weight)| [(k, weight), (-k, -weight)])
}

/// For each row of a chunk, a straight line in the shiftable circuit's angles and initial state.
struct Line<'a> {
    chunk: Batch<'a>,
    /// The angles, and then their tangents.
    point: Point,
    state_rates: Option<ArrayView2<'a, Complex64>>,
    /// A column with the step of each row.
    steps: Array2<f64>,
}

impl Line<'_> {
    /// Runs `job` on the batch displaced by `k` steps.
    fn run_displaced<T>(&self, k: f64, job: impl FnOnce(&Batch<'_>) -> T) -> T {
        let (angles, rates) = self.point.values.view().split_at(Axis(1), self.point.values.ncols() / 2);
        let (displacements, mut states) =
            (&self.steps * k, self.chunk.states.map(|states| states.to_owned()));
        states
            .iter_mut()
            .zip(self.state_rates)
            .for_each(|(states, rates)| *states += &(&rates * &displacements));
        let inputs = &angles + &rates * &displacements;
        let states = states.as_ref().map(|states| states.view());
        job(&Batch { inputs: inputs.view(), weights: &[], states, ..self.chunk.view() })
    }
}
