//! Training of a kernel's weights by centered kernel-target alignment (Cortes, Mohri and Rostamizadeh, 2012).

use ndarray::{Array2, ArrayView2, Axis, azip};
use rand::seq::index;

use super::embedded::Form;
use super::{Kernel, Source};
use crate::algorithms::linear_systems::product;
use crate::estimator::progress::{Reporter, Stage};
use crate::optimize::adam::Adam;
use crate::simd::dot;
use crate::{
    Batch, Complex64, Cotangent, Error, ExecutionContext, FitContext, Program, Result, Target, random, sim,
};

/// The hyperparameters of alignment training.
#[derive(Debug, Clone, Copy)]
pub struct AlignmentParams {
    /// The number of Adam steps.
    pub max_iter: usize,
    /// The step size.
    pub learning_rate: f64,
    /// The maximum number of rows that are sampled for each step.
    pub batch_size: usize,
    /// The seed of the row samples.
    pub seed: u64,
}

impl Default for AlignmentParams {
    fn default() -> Self {
        Self { max_iter: 100, learning_rate: 0.05, batch_size: 128, seed: 0 }
    }
}

/// Computes `H M H`, where `M` is symmetric and `H` is the centering matrix.
fn center_matrix(mut matrix: Array2<f64>) -> Array2<f64> {
    let count = matrix.nrows() as f64;
    let means = matrix.sum_axis(Axis(0)) / count;
    let total_mean = means.sum() / count;
    for (mut row, row_mean) in matrix.outer_iter_mut().zip(&means) {
        row.zip_mut_with(&means, |entry, mean| *entry -= mean + (row_mean - total_mean));
    }
    matrix
}

/// Computes the alignment of `kernel` with the ideal kernel of `target`, and its gradient with respect to `kernel`.
fn compute_alignment(kernel: Array2<f64>, target: &Target) -> (f64, Array2<f64>) {
    let (size, mut ideal) = (kernel.nrows(), Vec::with_capacity(kernel.len()));
    match target {
        Target::Classes(labels) => {
            labels.codes().iter().for_each(|a| ideal.extend(labels.codes().iter().map(|b| f64::from(a == b))))
        }
        Target::Numbers(responses) => {
            let mean: f64 = responses.values().iter().map(|y| y / size as f64).sum();
            let scale =
                responses.values().iter().fold(f64::MIN_POSITIVE, |max_abs, y| max_abs.max((y - mean).abs()));
            let y = Vec::from_iter(responses.values().iter().map(|y| (y - mean) / scale));
            y.iter().for_each(|a| ideal.extend(y.iter().map(|b| a * b)));
        }
    }
    let (kernel, mut ideal) = (
        center_matrix(kernel),
        center_matrix(Array2::from_shape_vec((size, size), ideal).expect("the ideal kernel is square")),
    );
    let [a, b] = [&kernel, &ideal]
        .map(|matrix| matrix.as_slice_memory_order().expect("an owned matrix is contiguous"));
    let (kernel_norm, ideal_norm) = (dot(a, a).sqrt(), dot(b, b).sqrt());
    if kernel_norm.min(ideal_norm) < 1e-12 {
        return (0.0, Array2::zeros(kernel.dim()));
    }
    let value = dot(a, b) / (kernel_norm * ideal_norm);
    let (ideal_factor, kernel_factor) =
        (1.0 / (kernel_norm * ideal_norm), value / (kernel_norm * kernel_norm));
    ideal.zip_mut_with(&kernel, |gradient, entry| {
        *gradient = *gradient * ideal_factor - entry * kernel_factor
    });
    (value, ideal)
}

/// Computes the alignment on one batch, and its gradient with respect to the weights.
fn compute_value_and_gradient(
    program: &Program,
    form: Form,
    batch: &Batch<'_>,
    target: &Target,
) -> Result<(f64, Vec<f64>)> {
    let (values, pullback) = program.vjp(batch)?;
    let vectors = values.into_complex();
    let mut products = product(&vectors, &crate::matrix::adjoint(&vectors));
    // The cotangent of each vector is a linear combination of all vectors.
    let (value, mixing) = match form {
        Form::Overlap => {
            let (value, kernel_gradient) = compute_alignment(products.mapv(|z| z.norm_sqr()), target);
            azip!((z in &mut products, &derivative in &kernel_gradient) *z *= 4.0 * derivative);
            (value, products)
        }
        Form::Trace => {
            let (value, kernel_gradient) = compute_alignment(products.mapv(|z| z.re), target);
            (value, kernel_gradient.mapv(|derivative| Complex64::from(2.0 * derivative)))
        }
        Form::Gaussian(gamma) => {
            let kernel = Array2::from_shape_fn(products.dim(), |(i, j)| {
                (-gamma * (products[[i, i]] + products[[j, j]] - 2.0 * products[[i, j]]).re).exp()
            });
            let (value, kernel_gradient) = compute_alignment(kernel.clone(), target);
            let pair_weights = 4.0 * gamma * kernel_gradient * kernel;
            (
                value,
                (&pair_weights - Array2::from_diag(&pair_weights.sum_axis(Axis(1)))).mapv(Complex64::from),
            )
        }
    };
    let cotangent = product(&mixing, &vectors);
    let gradients = match form {
        Form::Gaussian(_) => {
            program.pull_back(batch, pullback, Cotangent::Real(cotangent.mapv(|z| z.re).view()))
        }
        _ => program.pull_back(batch, pullback, Cotangent::Complex(cotangent.view())),
    };
    Ok((value, gradients?.weights))
}

impl Kernel {
    /// Computes the alignment of the kernel matrix of `x` with `target`, from 0 to 1.
    pub fn alignment(
        &self,
        x: ArrayView2<'_, f64>,
        target: &Target,
        context: &ExecutionContext,
    ) -> Result<f64> {
        sim::Error::check_shape("the target", &[x.nrows()], &[target.rows()])?;
        super::embedded::Embedded::require_memory(5 * x.nrows(), x.nrows())?;
        Ok(compute_alignment(self.matrix(x, None, context)?, target).0)
    }

    /// Maximizes the [`alignment`](Self::alignment) over the circuit's weights, and returns its value at each step.
    ///
    /// Gradients are those of the noisy kernel with infinitely many shots. On failure the kernel is unchanged.
    pub fn align(
        &mut self,
        x: ArrayView2<'_, f64>,
        target: &Target,
        params: &AlignmentParams,
        context: &mut FitContext<'_>,
    ) -> Result<Vec<f64>> {
        let AlignmentParams { max_iter, learning_rate, batch_size, seed } = *params;
        sim::Error::check_shape("the target", &[x.nrows()], &[target.rows()])?;
        if !(learning_rate > 0.0 && learning_rate <= 10.0) {
            return Err(Error::invalid("learning_rate", "above 0 and at most 10", learning_rate));
        }
        let size = batch_size.min(x.nrows());
        if !(2..=4096).contains(&size) {
            return Err(Error::invalid("batch_size, and the number of rows,", "from 2 to 4096", size));
        }
        let Some(map) = self.map().filter(|map| !map.weights().is_empty()) else {
            return Err(Error::unsupported(
                "alignment",
                "it needs an encoding that is a circuit with weights",
            ));
        };
        let options = map.make_options(&context.to_execution());
        let (program, form) =
            self.compile(x.ncols(), &options)?.expect("a kernel with weights has a circuit");
        let (mut trained_weights, mut history) = (map.weights().to_vec(), Vec::new());
        let (mut adam, mut reporter) =
            (Adam::new(trained_weights.len()), Reporter::new(&mut context.callback, max_iter));
        for step in 0..max_iter {
            let rows = index::sample(&mut random::stream(seed, "alignment", step as u64, 0), x.nrows(), size)
                .into_vec();
            let inputs = x.select(Axis(0), &rows);
            let (value, gradient) = compute_value_and_gradient(
                &program,
                form,
                &Batch::new(inputs.view(), &trained_weights),
                &target.select(&rows),
            )?;
            adam.step(&mut trained_weights, &gradient, -learning_rate);
            history.push(value);
            reporter.step(Stage::Training, 1.0 - value)?;
        }
        if let Some(Source::Circuit { weights, .. }) = self.map_mut().map(|map| &mut map.source) {
            *weights = trained_weights;
        }
        Ok(history)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::models::kernel::{FeatureMap, FidelityKernel, ProjectedKernel};
    use crate::{Channel, Circuit, Labels};

    #[test]
    fn gradients_equal_finite_differences() {
        let mut circuit = Circuit::new(2).unwrap();
        let (x, w) = (circuit.inputs(2).unwrap(), circuit.weights("weights", &[2]).unwrap());
        circuit.gate("ry", [&x[0] * &w[0]], [0]).unwrap().gate("crx", [w[1].clone()], [0, 1]).unwrap();
        circuit.gate("u", [x[1].clone(), x[0].clone(), w[0].clone()], [1]).unwrap();
        let rows = Array2::from_shape_fn((7, 2), |(i, j)| ((3 * i + j) as f64).sin());
        let target = Labels::new("y", [0i64, 1, 1, 0, 2, 2, 1]).into();
        for (projected, noise) in [(false, 0.0), (false, 0.1), (true, 0.1)] {
            let kernel = |weights: [f64; 2]| {
                let mut map =
                    FeatureMap::from(Source::Circuit { circuit: circuit.clone(), weights: weights.into() });
                if noise > 0.0 {
                    map.noise.add(Channel::amplitude_damping(noise).unwrap(), None, None).unwrap();
                }
                if projected {
                    Kernel::from(ProjectedKernel { map, gamma: 0.7 })
                } else {
                    FidelityKernel { map }.into()
                }
            };
            let value = |weights| {
                kernel(weights).alignment(rows.view(), &target, &ExecutionContext::default()).unwrap()
            };
            let base_kernel = kernel([0.8, 1.3]);
            let (program, form) = base_kernel
                .compile(2, &base_kernel.map().unwrap().make_options(&ExecutionContext::default()))
                .unwrap()
                .unwrap();
            let (actual, gradient) =
                compute_value_and_gradient(&program, form, &Batch::new(rows.view(), &[0.8, 1.3]), &target)
                    .unwrap();
            assert!((actual - value([0.8, 1.3])).abs() < 1e-12);
            assert!(
                (gradient[0] - (value([0.8 + 1e-5, 1.3]) - value([0.8 - 1e-5, 1.3])) / 2e-5).abs() < 1e-7
            );
            assert!(
                (gradient[1] - (value([0.8, 1.3 + 1e-5]) - value([0.8, 1.3 - 1e-5])) / 2e-5).abs() < 1e-7
            );
        }
    }
}
