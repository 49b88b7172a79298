//! Sums of a smooth function over billions of integers, to the precision of `f64`.

use std::array::from_fn;
use std::ops::Range;
use std::sync::OnceLock;

use faer::Mat;

use crate::math::eigh_faer;

/// The node count of a quadrature rule. On a block at least its length from every pole, the error is about
/// `5.8^(-2 NODES)`.
const NODES: usize = 12;

/// If a block would have at most `2^MAX_DIRECT_LEVEL` integers, the next [`NODES`] terms are summed directly.
const MAX_DIRECT_LEVEL: u32 = 3;

/// Each node's offset from the start of a block, and each node's weight.
type Rule = [[f64; NODES]; 2];

/// The Gaussian quadrature rule for sums over `2^level` consecutive integers.
fn get_quadrature_rule(level: u32) -> &'static Rule {
    static RULES: [OnceLock<Rule>; 64] = [const { OnceLock::new() }; 64];
    RULES[level as usize].get_or_init(|| {
        // The method of Golub and Welsch, on the recurrence of the discrete Chebyshev polynomials.
        let length = (1u64 << level) as f64;
        let coupling = |k: f64| (k * k * (1.0 - (k / length).powi(2)) / (4.0 * k * k - 1.0)).sqrt() / 2.0;
        let jacobi = Mat::from_fn(NODES, NODES, |i, j| if i == j + 1 { coupling(i as f64) } else { 0.0 });
        let (eigenvalues, eigenvectors) = eigh_faer(jacobi).expect("the Jacobi matrix is small and finite");
        [
            from_fn(|k| (length - 1.0) / 2.0 + length * eigenvalues[k]),
            from_fn(|k| length * eigenvectors[(0, k)].powi(2)),
        ]
    })
}

/// The sum of `term(start, offset)` over the integers `start + offset` of `range`, for two functions at once.
///
/// `term` must be smooth on the real line, except near `poles`.
#[inline(always)]
pub fn sum(range: Range<i64>, poles: &[i64], term: impl Fn(i64, f64) -> [f64; 2]) -> [f64; 2] {
    let (mut start, mut totals) = (range.start, [[0.0; NODES]; 2]);
    while start < range.end {
        // The longest block whose distance to every pole is at least its length.
        let max_length = |&pole: &i64| if pole > start { (pole - start) / 2 } else { start - pole };
        let level = poles.iter().map(max_length).fold(range.end - start, i64::min).max(1).ilog2();
        let length =
            if level > MAX_DIRECT_LEVEL { 1 << level } else { (range.end - start).min(NODES as i64) };
        let [offsets, weights] = match length as usize {
            _ if level > MAX_DIRECT_LEVEL => *get_quadrature_rule(level),
            length => [from_fn(|k| k.min(length - 1) as f64), from_fn(|k| f64::from(k < length))],
        };
        for k in 0..NODES {
            let values = term(start, offsets[k]);
            totals[0][k] += weights[k] * values[0];
            totals[1][k] += weights[k] * values[1];
        }
        start += length;
    }
    totals.map(|total| total.iter().sum())
}

#[cfg(test)]
mod tests {
    #[test]
    fn quadrature_matches_direct_sum() {
        let term = |y: f64| [1.0 / y, (y - 31_415.3).powi(-2) / y];
        let actual = super::sum(1..100_003, &[0, 31_415], |start, offset| term(start as f64 + offset));
        for (k, actual) in actual.into_iter().enumerate() {
            let expected: f64 = (1..100_003).map(|y| term(y.into())[k]).sum();
            assert!((actual / expected - 1.0).abs() < 1e-11);
        }
    }
}
