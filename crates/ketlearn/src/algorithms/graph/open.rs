//! Open quantum walks (Attal, Petruccione, Sabot and Sinayskiy 2012).

use ndarray::{Array2, Array3, ArrayView1, ArrayView2, s};

use crate::algorithms::linear_systems::product;
use crate::error::check_range;
use crate::memory_limit::{Bytes, require};
use crate::primitives::draw;
use crate::{Complex64, Error, Matrix, Result, interrupt, matrix, random, sim, threads};

/// A walker with an internal state, on which each edge acts by an operator. Different nodes never interfere.
#[derive(Debug, Clone, PartialEq)]
pub struct OpenWalk {
    /// For each node, the targets and row-major operators of the edges that leave it.
    edges: Vec<Vec<(usize, Matrix)>>,
    dimension: usize,
}

impl OpenWalk {
    /// From each edge's source, target and operator `B`. Over the edges that leave a node, `B†B` must sum to the
    /// identity. `name` describes a node in errors.
    pub fn new(
        node_count: usize,
        edges: Vec<(usize, usize, Matrix)>,
        name: impl Fn(usize) -> String,
    ) -> Result<Self> {
        let dimension = edges.first().map_or(0, |edge| edge.2.nrows());
        if dimension == 0 {
            return Err(Error::invalid(
                "an open walk",
                "made of at least one edge with an operator",
                format!("{} edges with operators of dimension 0", edges.len()),
            ));
        }
        check_range("the number of nodes", node_count, 1..=2 * edges.len())?;
        let mut outgoing = vec![Vec::new(); node_count];
        for (source, target, operator) in edges {
            check_range("a node", source.max(target), 0..=node_count - 1)?;
            if operator.dim() != (dimension, dimension) {
                let description = format!("the operator from {} to {}", name(source), name(target));
                sim::Error::check_shape(description, &[dimension; 2], operator.shape())?;
            }
            outgoing[source].push((target, operator.as_standard_layout().into_owned()));
        }
        for (node, edges) in outgoing.iter().enumerate() {
            let sum = edges
                .iter()
                .fold(Matrix::zeros((dimension, dimension)), |sum, (_, b)| sum + matrix::adjoint(b).dot(b));
            let error = matrix::distance(&sum, &Matrix::eye(dimension));
            if error > matrix::TOLERANCE || !sum.iter().all(|z| z.is_finite()) {
                let description = format!("the sum of B†B over the edges that leave {}", name(node));
                return Err(Error::invalid(
                    description,
                    "the identity",
                    format!("a matrix that differs from it by {error:.1e}"),
                ));
            }
        }
        Ok(Self { edges: outgoing, dimension })
    }

    /// The probability of each node after 0 to `step_count` steps, and each node's block of the last state.
    /// The walker starts at one node, with a density matrix.
    pub fn evolve(
        &self,
        start: usize,
        state: ArrayView2<'_, Complex64>,
        step_count: usize,
    ) -> Result<(Array2<f64>, Array3<Complex64>)> {
        self.check_start(start, state)?;
        let (node_count, dimension) = (self.edges.len(), self.dimension);
        require(
            Bytes(8.0 * node_count as f64 * (step_count as f64 + 4.0 * (dimension * dimension) as f64)),
            |_| (format!("recording {step_count} steps on {node_count} nodes"), "reduce steps".into()),
        )?;
        let (mut distributions, mut blocks) =
            (Array2::zeros((step_count + 1, node_count)), Array3::zeros((node_count, dimension, dimension)));
        blocks.slice_mut(s![start, .., ..]).assign(&state);
        distributions[[0, start]] = 1.0;
        let (mut next, block_size) = (blocks.clone(), dimension * dimension);
        for step in 1..=step_count {
            interrupt::check()?;
            let [from, to] =
                [&mut blocks, &mut next].map(|array| array.as_slice_mut().expect("it is row-major"));
            to.fill(Complex64::ZERO);
            let sources = from.chunks_exact(block_size).zip(&self.edges).zip(distributions.row(step - 1));
            for ((block, edges), _) in sources.filter(|&(_, &p)| p > 0.0) {
                for (target, operator) in edges {
                    add_image(operator, block, &mut to[target * block_size..][..block_size]);
                }
            }
            for (p, block) in distributions.row_mut(step).iter_mut().zip(to.chunks_exact(block_size)) {
                *p = (0..dimension).map(|k| block[k * dimension + k].re).sum();
            }
            std::mem::swap(&mut blocks, &mut next);
        }
        Ok((distributions, blocks))
    }

    /// The nodes that each of `count` walkers visits, if it is observed after every step.
    pub fn trajectories(
        &self,
        start: usize,
        state: ArrayView2<'_, Complex64>,
        [step_count, count]: [usize; 2],
        seed: u64,
        thread_count: usize,
    ) -> Result<Array2<usize>> {
        let (weights, vectors) = self.check_start(start, state)?;
        require(Bytes(8.0 * count.max(1) as f64 * (step_count as f64 + 1.0)), |_| {
            (
                format!("recording {count} walks of {step_count} steps"),
                "reduce steps or the number of walks".into(),
            )
        })?;
        let mut visits = Array2::from_elem((count, step_count + 1), start);
        threads::map(thread_count, visits.outer_iter_mut().zip(0..count as u64), |(mut visits, walker)| {
            let rng = &mut random::stream(seed, "open walk", 0, walker);
            let (mut node, mut psi) = (start, vectors.column(draw(&weights, rng)).to_owned());
            for visit in visits.iter_mut().skip(1) {
                interrupt::check()?;
                let mut images =
                    Vec::from_iter(self.edges[node].iter().map(|(_, operator)| operator.dot(&psi)));
                let probabilities = Vec::from_iter(images.iter().map(|image| squared_norm(image.view())));
                let edge = draw(&probabilities, rng);
                (node, psi) =
                    (self.edges[node][edge].0, images.swap_remove(edge) / probabilities[edge].sqrt());
                *visit = node;
            }
            Ok::<_, Error>(())
        })?;
        Ok(visits)
    }

    /// The eigenvalues and eigenvectors of the initial state, after validating it and `start`.
    fn check_start(&self, start: usize, state: ArrayView2<'_, Complex64>) -> Result<(Vec<f64>, Matrix)> {
        check_range("the start", start, 0..=self.edges.len() - 1)?;
        sim::Error::check_shape("the density matrix of the state", &[self.dimension; 2], state.shape())?;
        sim::Error::check_finite(state.iter().map(|z| z.l1_norm()), |_| "an entry of the state".into())?;
        let state = state.to_owned();
        let (weights, vectors) = crate::math::eigh(&state)?;
        let errors =
            [matrix::distance(&state, &matrix::adjoint(&state)), -weights[0], (weights.sum() - 1.0).abs()];
        if errors.iter().any(|&error| error > matrix::TOLERANCE) {
            let [asymmetry, negativity, trace_error] = errors;
            let received = format!(
                "a Hermiticity error of {asymmetry:.1e}, a minimum eigenvalue of {:.1e} \
                 and a trace error of {trace_error:.1e}",
                -negativity
            );
            return Err(Error::invalid("the state", "a unit vector or a density matrix", received));
        }
        Ok((weights.iter().map(|weight| weight.max(0.0)).collect(), vectors))
    }
}

/// Adds `B block B†` to `sum`. Both are row-major.
fn add_image(b: &Matrix, block: &[Complex64], sum: &mut [Complex64]) {
    /// The largest dimension at which scalar loops are faster than a matrix product.
    const MAX_LOOP_DIMENSION: usize = 8;

    #[inline(always)]
    fn add_with_loops(dimension: usize, b: &[Complex64], block: &[Complex64], sum: &mut [Complex64]) {
        let (b, block, sum) =
            (&b[..dimension * dimension], &block[..dimension * dimension], &mut sum[..dimension * dimension]);
        for i in 0..dimension {
            for k in 0..dimension {
                let mut left = Complex64::ZERO;
                for m in 0..dimension {
                    left += b[i * dimension + m] * block[m * dimension + k];
                }
                for j in 0..dimension {
                    sum[i * dimension + j] += left * b[j * dimension + k].conj();
                }
            }
        }
    }
    let entries = b.as_slice().expect("it is row-major");
    match b.nrows() {
        // The compiler unrolls the loops for a qubit.
        2 => add_with_loops(2, entries, block, sum),
        dimension @ ..=MAX_LOOP_DIMENSION => add_with_loops(dimension, entries, block, sum),
        _ => {
            let block =
                Matrix::from_shape_vec(b.dim(), block.to_vec()).expect("the block has the operator's shape");
            let image = product(&product(b, &block), &matrix::adjoint(b));
            sum.iter_mut().zip(image).for_each(|(sum, entry)| *sum += entry);
        }
    }
}

fn squared_norm(vector: ArrayView1<'_, Complex64>) -> f64 {
    vector.iter().map(Complex64::norm_sqr).sum()
}
