//! Gradients from forward runs only: parameter shift and SPSA.

use std::sync::OnceLock;

use ndarray::{Array2, Array3, ArrayView1, ArrayViewMut1, Axis, s};
use num_complex::Complex64;
use rand::RngExt;

use super::shiftable_circuit::{Kind, ShiftableCircuit, Target};
use crate::backend::chunking;
use crate::backend::columns::Point;
use crate::backend::executor::SavedContext;
use crate::math::array_norm;
use crate::runtime;
use crate::support::random::{derive, stream};
use crate::support::{interrupt, threads};
use crate::{Batch, Circuit, Cotangent, Executable, Gradient, Gradients, Options, Readout, Result, Values};

/// A compiled [`ShiftableCircuit`].
pub struct ShiftEvaluator {
    pub shiftable: ShiftableCircuit,
    executable: Box<dyn Executable>,
    pub width: usize,
    pub target: Target,
}

/// One run of a shiftable circuit, at shifted angles of one row.
struct ShiftedRun {
    row: usize,
    /// For each shifted column: its index, its shift, and the weight of this run in its derivative.
    shifts: Vec<(usize, f64, f64)>,
}

impl ShiftEvaluator {
    pub fn new(shiftable: ShiftableCircuit, readout: &Readout, options: &Options) -> Result<Self> {
        let target = if matches!(readout, Readout::State) { Target::State } else { Target::Mean };
        let executable = runtime::compile_readout(&shiftable.circuit, readout, options)?;
        let pure = !shiftable.circuit.is_noisy();
        Ok(Self {
            width: readout.width(&shiftable.circuit),
            shiftable,
            executable,
            target: if pure { target } else { Target::Mean },
        })
    }

    /// The bytes per row, when `output_count` derivatives are stored for each column.
    pub fn bytes_per_row(&self, output_count: usize) -> usize {
        self.shiftable
            .columns
            .bytes_per_row()
            .saturating_add((16 * self.shiftable.kinds.len()).saturating_mul(output_count))
    }

    /// Calls `add` with each row, column, weight and result that make up the derivatives at `point`.
    pub fn differentiate(
        &self,
        batch: &Batch<'_>,
        point: &Point,
        method: Gradient,
        mut add: impl FnMut(usize, usize, f64, ArrayView1<'_, Complex64>),
    ) -> Result<()> {
        let (shiftable, column_count) = (&self.shiftable, self.shiftable.kinds.len());
        shiftable.check_amplitudes(point, batch.first_row)?;
        let list_runs = |row: usize| -> Box<dyn Iterator<Item = ShiftedRun> + '_> {
            let values = point.values.row(row);
            let Gradient::Spsa { step, directions } = method else {
                let rule = move |&column| {
                    let shifted_run =
                        move |(shift, weight)| ShiftedRun { row, shifts: vec![(column, shift, weight)] };
                    shiftable.get_shift_rule(column, values, self.target).into_iter().map(shifted_run)
                };
                return Box::new(shiftable.differentiated.iter().flat_map(rule));
            };
            let size = |&column: &usize| match &shiftable.kinds[column] {
                // Amplitudes have an arbitrary scale, so the norm of their shift is `step` times their norm.
                Kind::Amplitude(pending_runs) => {
                    step * array_norm(values.slice(s![pending_runs.clone()]))
                        / (pending_runs.len() as f64).sqrt()
                }
                _ => step,
            };
            let sizes: Vec<_> = shiftable.differentiated.iter().map(size).collect();
            let mut rng = stream(batch.seed, "spsa", 0, (batch.first_row + row) as u64);
            Box::new((0..directions).flat_map(move |_| {
                let steps: Vec<_> =
                    sizes.iter().map(|&size| if rng.random() { size } else { -size }).collect();
                [1.0, -1.0].map(|sign| {
                    let shifts = shiftable
                        .differentiated
                        .iter()
                        .zip(&steps)
                        .map(|(&c, shift)| (c, sign * shift, sign / (2.0 * shift * directions as f64)));
                    ShiftedRun { row, shifts: shifts.collect() }
                })
            }))
        };
        let state = batch.states.map_or(0, |states| states.ncols());
        let size = chunking::split_rows(usize::MAX / 2, 32 * (column_count + self.width + state + 4))
            .next()
            .map_or(1, |rows| rows.len());
        let mut pending_runs = (0..batch.rows()).flat_map(list_runs);
        // Runs are indexed across the whole batch, so that a row's shots do not depend on the chunking.
        let runs_per_row = match method {
            Gradient::Spsa { directions, .. } => 2 * directions,
            _ => shiftable.count_runs(self.target),
        };
        let seed = derive(batch.seed, "shift", 0);
        for first_row in (batch.first_row * runs_per_row..).step_by(size) {
            interrupt::check()?;
            let shifted_runs: Vec<_> = pending_runs.by_ref().take(size).collect();
            if shifted_runs.is_empty() {
                break;
            }
            let rows: Vec<_> = shifted_runs.iter().map(|shifted_run| shifted_run.row).collect();
            let (mut inputs, states) = (
                point.values.select(Axis(0), &rows),
                batch.states.map(|pending_runs| pending_runs.select(Axis(0), &rows)),
            );
            for (mut inputs, shifted_run) in inputs.outer_iter_mut().zip(&shifted_runs) {
                shifted_run.shifts.iter().for_each(|&(column, shift, _)| inputs[column] += shift);
            }
            let shifted_batch = Batch {
                states: states.as_ref().map(|states| states.view()),
                seed,
                first_row,
                ..Batch::new(inputs.view(), &[])
            };
            for (shifted_run, result) in
                shifted_runs.iter().zip(self.executable.run(&shifted_batch)?.into_complex().outer_iter())
            {
                shifted_run
                    .shifts
                    .iter()
                    .for_each(|&(column, _, weight)| add(shifted_run.row, column, weight, result));
            }
        }
        Ok(())
    }
}

/// A program whose gradients come from runs at shifted angles. It computes none for initial states.
pub struct ShiftExecutable {
    values: Box<dyn Executable>,
    circuit: Circuit,
    readout: Readout,
    options: Options,
    /// Angles that depend only on this many leading inputs, and on no weight, are not shifted.
    fixed_inputs: usize,
    evaluator: OnceLock<ShiftEvaluator>,
}

impl ShiftExecutable {
    pub fn new(circuit: &Circuit, readout: &Readout, options: &Options, fixed_inputs: usize) -> Result<Self> {
        let (circuit, readout, options) = (circuit.clone(), readout.clone(), options.clone());
        Ok(Self {
            values: runtime::compile_readout(&circuit, &readout, &options)?,
            circuit,
            readout,
            options,
            fixed_inputs,
            evaluator: OnceLock::new(),
        })
    }

    fn get_evaluator(&self) -> Result<&ShiftEvaluator> {
        threads::get_or_try_init(&self.evaluator, || {
            let requires_gradient =
                |angle: &crate::Expr| angle.weights_needed() > 0 || angle.inputs_needed() > self.fixed_inputs;
            ShiftEvaluator::new(
                ShiftableCircuit::new(&self.circuit, requires_gradient, true)?,
                &self.readout,
                &self.options,
            )
        })
    }
}

impl Executable for ShiftExecutable {
    fn run(&self, batch: &Batch<'_>) -> Result<Values> {
        self.values.run(batch)
    }

    fn backward(&self, batch: &Batch<'_>, cotangent: Cotangent<'_>, _: SavedContext) -> Result<Gradients> {
        let evaluator = self.get_evaluator()?;
        chunking::collect_gradients(batch, evaluator.bytes_per_row(1), |chunk, rows| {
            let point = evaluator.shiftable.columns.evaluate(chunk)?;
            let (mut derivatives, cotangent) =
                (Array2::zeros(point.values.dim()), cotangent.slice(rows).to_complex());
            evaluator.differentiate(
                chunk,
                &point,
                self.options.gradient,
                |row, column, weight, result| {
                    derivatives[[row, column]] += weight
                        * result.iter().zip(cotangent.row(row)).map(|(a, b)| (a * b.conj()).re).sum::<f64>();
                },
            )?;
            evaluator.shiftable.pull_back(&point, derivatives)
        })
    }

    fn jacobian(&self, batch: &Batch<'_>, mut jacobian: ndarray::ArrayViewMut3<'_, f64>) -> Result<()> {
        let evaluator = self.get_evaluator()?;
        for rows in chunking::split_rows(batch.rows(), evaluator.bytes_per_row(evaluator.width)) {
            let chunk = batch.slice(rows.clone());
            let point = evaluator.shiftable.columns.evaluate(&chunk)?;
            let mut derivatives =
                Array3::zeros((rows.len(), evaluator.shiftable.kinds.len(), evaluator.width));
            evaluator.differentiate(
                &chunk,
                &point,
                self.options.gradient,
                |row, column, weight, result| {
                    add_real(derivatives.slice_mut(s![row, column, ..]), weight, result);
                },
            )?;
            for (output, derivatives) in derivatives.axis_iter(Axis(2)).enumerate() {
                jacobian
                    .slice_mut(s![rows.clone(), output, ..])
                    .assign(&evaluator.shiftable.pull_back(&point, derivatives.to_owned())?.inputs);
            }
        }
        Ok(())
    }
}

fn add_real(mut sums: ArrayViewMut1<'_, f64>, weight: f64, values: ArrayView1<'_, Complex64>) {
    sums.zip_mut_with(&values, |sum, value| *sum += weight * value.re);
}

impl Circuit {
    /// The runs, in each measurement basis, that parameter shift takes for the weights' gradient of one row.
    pub fn shift_runs(&self) -> Result<usize> {
        Ok(ShiftableCircuit::new(self, |angle| angle.weights_needed() > 0, true)?.count_runs(Target::Mean))
    }
}
