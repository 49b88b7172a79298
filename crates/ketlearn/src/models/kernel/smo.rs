//! The dual problem of a two-class support vector machine, by sequential minimal optimization.
//!
//! With `beta = y alpha`, it maximizes `y·beta - beta K beta / 2` where the `beta` sum to 0 and each lies between
//! 0 and its row's signed cost. Pairs are chosen by the second-order rule of Fan, Chen and Lin (2005). A large
//! problem is solved a working set at a time, so that its kernel is needed only in blocks.

use ndarray::Array2;

use super::gram::Gram;
use crate::{Result, interrupt};

/// The size of a working set. A problem with up to twice as many rows is solved without decomposition.
const WORKING_SET: usize = 512;

/// The replacement for a non-positive curvature, which a sampled kernel can have.
const MIN_CURVATURE: f64 = 1e-12;

/// The iteration limit. A large problem gets 100 iterations for each row, if that is more.
const MAX_STEPS: usize = 10_000_000;

/// The optimum, or the last iterate if the solver did not converge.
pub struct Solution {
    pub beta: Vec<f64>,
    pub intercept: f64,
    pub converged: bool,
}

#[derive(Clone, Copy)]
struct Variable {
    beta: f64,
    /// The derivative of the objective with respect to `beta`.
    gradient: f64,
    low: f64,
    high: f64,
}

impl Variable {
    /// The gradient if `beta` can increase, and otherwise negative infinity.
    fn upward_gradient(&self) -> f64 {
        if self.beta < self.high { self.gradient } else { f64::NEG_INFINITY }
    }

    /// The gradient if `beta` can decrease, and otherwise infinity.
    fn downward_gradient(&self) -> f64 {
        if self.beta > self.low { self.gradient } else { f64::INFINITY }
    }
}

/// Returns the maximum upward gradient and the minimum downward one. At the optimum the first is not greater.
fn find_gradient_bounds(variables: &[Variable]) -> (f64, f64) {
    variables.iter().fold((f64::NEG_INFINITY, f64::INFINITY), |(up, down), v| {
        (up.max(v.upward_gradient()), down.min(v.downward_gradient()))
    })
}

/// Solves the problem on `rows` of `gram`, for each of the increasing `factors` of their signed `costs`.
pub fn solve(
    gram: &Gram<'_>,
    rows: &[usize],
    costs: &[f64],
    factors: &[f64],
    tolerance: f64,
) -> Result<Vec<Solution>> {
    let start = |cost: &f64| Variable { beta: 0.0, gradient: cost.signum(), low: 0.0, high: 0.0 };
    let mut variables: Vec<_> = costs.iter().map(start).collect();
    let full_kernel = (rows.len() <= 2 * WORKING_SET).then(|| gram.select_square(rows)).transpose()?;
    let solve_one = |factor: &f64| {
        // The previous solution is feasible within the wider bounds, and is used as a warm start.
        for (variable, cost) in variables.iter_mut().zip(costs) {
            (variable.low, variable.high) = ((factor * cost).min(0.0), (factor * cost).max(0.0));
        }
        let mut remaining_steps = MAX_STEPS.max(100 * rows.len());
        match &full_kernel {
            Some(kernel) => optimize_pairs(kernel, &mut variables, tolerance, &mut remaining_steps)?,
            None => optimize_working_sets(gram, rows, &mut variables, tolerance, &mut remaining_steps)?,
        }
        Ok(Solution {
            beta: variables.iter().map(|v| v.beta).collect(),
            intercept: compute_intercept(&variables),
            converged: remaining_steps > 0,
        })
    };
    factors.iter().map(solve_one).collect()
}

fn compute_intercept(variables: &[Variable]) -> f64 {
    let free: Vec<_> =
        variables.iter().filter(|v| v.low < v.beta && v.beta < v.high).map(|v| v.gradient).collect();
    match find_gradient_bounds(variables) {
        _ if !free.is_empty() => free.iter().sum::<f64>() / free.len() as f64,
        (up, down) if up.is_finite() && down.is_finite() => (up + down) / 2.0,
        // One class has no rows, or neither has.
        (up, down) => [up, down].into_iter().find(|bound| bound.is_finite()).unwrap_or(0.0),
    }
}

/// Optimizes pairs of `variables` until no violation of the optimality conditions reaches `tolerance`.
fn optimize_pairs(
    kernel: &Array2<f64>,
    variables: &mut [Variable],
    tolerance: f64,
    remaining_steps: &mut usize,
) -> Result<()> {
    let row = |i: usize| kernel.row(i).to_slice().expect("the kernel is row-major");
    let diagonal = kernel.diag().to_vec();
    let keep_max = |best: (usize, f64), next: (usize, f64)| if next.1 > best.1 { next } else { best };
    let (mut i, mut max_gradient) =
        variables.iter().map(Variable::upward_gradient).enumerate().fold((0, f64::NEG_INFINITY), keep_max);
    while *remaining_steps > 0 && max_gradient.is_finite() {
        *remaining_steps -= 1;
        if remaining_steps.is_multiple_of(1024) {
            interrupt::check()?;
        }
        // Select the second index by the maximum gain, difference² / curvature, compared without division.
        let (mut j, mut square, mut curvature, mut max_violation) = (0, 0.0, 1.0, 0.0f64);
        for (k, ((variable, compute_cross), diagonal_entry)) in
            variables.iter().zip(row(i)).zip(&diagonal).enumerate()
        {
            let difference = (max_gradient - variable.downward_gradient()).max(0.0);
            let pair_curvature = (diagonal[i] + diagonal_entry - 2.0 * compute_cross).max(MIN_CURVATURE);
            max_violation = if difference > max_violation { difference } else { max_violation };
            if difference * difference * curvature > square * pair_curvature {
                (j, square, curvature) = (k, difference * difference, pair_curvature);
            }
        }
        if max_violation < tolerance {
            break;
        }
        let (up, down) = (variables[i], variables[j]);
        let step =
            ((max_gradient - down.gradient) / curvature).min(up.high - up.beta).min(down.beta - down.low);
        variables[i].beta = if step == up.high - up.beta { up.high } else { up.beta + step };
        variables[j].beta = if step == down.beta - down.low { down.low } else { down.beta - step };
        let gradients = variables.iter_mut().zip(row(i).iter().zip(row(j))).map(|(variable, (a, b))| {
            variable.gradient -= step * (a - b);
            variable.upward_gradient()
        });
        (i, max_gradient) = gradients.enumerate().fold((0, f64::NEG_INFINITY), keep_max);
    }
    Ok(())
}

/// Like [`optimize_pairs`], on working sets of the worst violators and half of the previous working set.
fn optimize_working_sets(
    gram: &Gram<'_>,
    rows: &[usize],
    variables: &mut [Variable],
    tolerance: f64,
    remaining_steps: &mut usize,
) -> Result<()> {
    let mut working_set: Vec<usize> = Vec::new();
    loop {
        let (up, down) = find_gradient_bounds(variables);
        if up - down < tolerance || *remaining_steps == 0 {
            return Ok(());
        }
        working_set.drain(..working_set.len().saturating_sub(WORKING_SET / 2));
        let mut is_selected = vec![false; rows.len()];
        working_set.iter().for_each(|&k| is_selected[k] = true);
        for sort_key in [|v: &Variable| -v.upward_gradient(), Variable::downward_gradient] {
            let mut unselected_indices: Vec<_> = (0..rows.len()).filter(|&k| !is_selected[k]).collect();
            unselected_indices.select_nth_unstable_by(WORKING_SET / 4, |&a, &b| {
                sort_key(&variables[a]).total_cmp(&sort_key(&variables[b])).then(a.cmp(&b))
            });
            unselected_indices[..WORKING_SET / 4].iter().for_each(|&k| is_selected[k] = true);
            working_set.extend(&unselected_indices[..WORKING_SET / 4]);
        }
        let mut subproblem: Vec<_> = working_set.iter().map(|&k| variables[k]).collect();
        let kernel = gram.select_square(&Vec::from_iter(working_set.iter().map(|&k| rows[k])))?;
        optimize_pairs(&kernel, &mut subproblem, tolerance.max((up - down) / 10.0), remaining_steps)?;

        let updates = working_set.iter().zip(&subproblem).filter(|&(&k, new)| new.beta != variables[k].beta);
        let (changed, steps): (Vec<_>, _) =
            updates.map(|(&k, new)| (rows[k], new.beta - variables[k].beta)).unzip();
        let change = gram.sum_weighted_rows(&changed, steps)?;
        working_set.iter().zip(&subproblem).for_each(|(&k, new)| variables[k].beta = new.beta);
        variables.iter_mut().zip(rows).for_each(|(variable, &row)| variable.gradient -= change[row]);
    }
}
