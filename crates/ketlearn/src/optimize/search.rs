//! Optimizers that compare losses, from the `basin` crate.

use basin::{
    CostFunction, Executor, FirstOrderState, Gradient, Lbfgs, NelderMead, SimplexProgress, StepOutcome,
};

use super::{Objective, Observer};
use crate::{Error, Result, interrupt};

/// The edge length of the initial simplex, suitable for angles and for linear maps of standardized features.
const SIMPLEX_EDGE: f64 = 0.5;

/// Returns the value of a function and its gradient.
type ValueAndGradient<'a> = dyn Fn(&[f64]) -> Result<(f64, Vec<f64>)> + 'a;

struct Problem<'a>(&'a ValueAndGradient<'a>);

impl CostFunction for Problem<'_> {
    type Param = Vec<f64>;
    type Output = f64;
    type Error = Error;

    fn cost(&self, parameters: &Vec<f64>) -> Result<f64> {
        interrupt::check()?;
        Ok(self.0(parameters)?.0)
    }
}

impl Gradient for Problem<'_> {
    type Gradient = Vec<f64>;

    fn gradient(&self, parameters: &Vec<f64>) -> Result<Vec<f64>> {
        Ok(self.0(parameters)?.1)
    }

    fn cost_and_gradient(&self, parameters: &Vec<f64>) -> Result<(f64, Vec<f64>)> {
        self.0(parameters)
    }
}

/// Steps an executor until convergence, the step limit or a stop by the observer. It is a macro because basin's
/// trait bounds on a solver and its state are longer than the loop.
macro_rules! run_solver {
    ($executor:expr, $parameters:ident, $steps:ident, $observer:ident) => {{
        let mut stepper = $executor.max_iter($steps as u64).into_stepper()?;
        loop {
            let previous_iteration = stepper.iter();
            let stopped = matches!(stepper.step()?, StepOutcome::Stopped(_));
            if stepper.iter() > previous_iteration {
                let (point, loss) = get_best_point(stepper.state());
                $parameters.copy_from_slice(point);
                if $observer(point, loss)?.is_break() {
                    break Ok(());
                }
            }
            if stopped {
                break Ok(());
            }
        }
    }};
}

fn get_best_point<S: basin::State<Param = Vec<f64>, Float = f64>>(state: &S) -> (&[f64], f64) {
    let loss = state.current_record().and_then(|record| record.cost);
    (state.param(), loss.expect("a finished step has evaluated its point"))
}

/// Minimizes `objective`, updating `parameters` in place to the last iterate.
pub(crate) fn minimize_lbfgs(
    objective: &ValueAndGradient<'_>,
    parameters: &mut [f64],
    max_steps: usize,
    observer: &mut Observer<'_>,
) -> Result<()> {
    let start = FirstOrderState::new(parameters.to_vec());
    run_solver!(Executor::new(Problem(objective), Lbfgs::new(), start), parameters, max_steps, observer)
}

pub(super) fn minimize_nelder_mead(
    objective: &dyn Objective,
    parameters: &mut [f64],
    max_steps: usize,
    observer: &mut Observer<'_>,
) -> Result<()> {
    let mut vertices = vec![parameters.to_vec(); parameters.len() + 1];
    vertices.iter_mut().skip(1).enumerate().for_each(|(axis, vertex)| vertex[axis] += SIMPLEX_EDGE);
    let start = SimplexProgress::from_simplex(vertices);
    let value = |point: &[f64]| Ok((objective.compute_value(point)?, Vec::new()));
    run_solver!(
        Executor::new(Problem(&value), NelderMead::adaptive(), start),
        parameters,
        max_steps,
        observer
    )
}
