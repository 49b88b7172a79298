//! The single kernel of time evolution: a sum of shuffled, weighted copies of a complex grid.
//!
//! A grid is a real plane and an imaginary plane, each row-major. It is a density matrix, or a state vector whose
//! high bits choose the row. A term adds `u[i] v[j] grid[i ^ p, j ^ q]` to entry `(i, j)`. Terms are split into
//! real ones, so that a real or imaginary coefficient costs half of a complex one.

use std::sync::Arc;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x4};
use num_complex::Complex64;

use crate::Result;
use crate::support::threads;

/// The entries of a row that stay in registers while all terms are added. Shorter rows are padded with zeros.
const BLOCK: usize = 32;

/// The number of multiplications in one task, which amortizes the cost of dispatching it to a thread.
const TASK_WORK: usize = 1 << 17;

type Block = [[f64; 4]; BLOCK / 4];

/// The dimensions of a plane.
#[derive(Debug, Clone, Copy)]
pub struct Grid {
    pub rows: usize,
    pub columns: usize,
}

impl Grid {
    /// The length of a row with its padding.
    pub fn width(self) -> usize {
        self.columns.max(BLOCK)
    }

    /// The length of a plane.
    pub fn plane(self) -> usize {
        self.rows * self.width()
    }
}

/// A complex `u` or `v`, as those of its real and imaginary parts that are not zero.
#[derive(Debug, Clone)]
pub struct Factor(Vec<Part>);

/// `i^power * scale * table`, where no table means ones.
#[derive(Debug, Clone)]
struct Part {
    power: usize,
    scale: f64,
    table: Option<Arc<[f64]>>,
}

impl Factor {
    /// From a value for each row or for each column. A `v` may also have one for each entry of the grid.
    pub fn new(values: impl Iterator<Item = Complex64> + Clone) -> Self {
        let part = |power: usize| {
            let values = values.clone().map(|value| [value.re, value.im][power]);
            let first = values.clone().next()?;
            if values.clone().all(|value| value == first) {
                return (first != 0.0).then_some(Part { power, scale: first, table: None });
            }
            let mut table = Vec::from_iter(values);
            table.resize(table.len().max(BLOCK), 0.0);
            Some(Part { power, scale: 1.0, table: Some(table.into()) })
        };
        Self((0..2).filter_map(part).collect())
    }

    pub fn constant(value: Complex64) -> Self {
        Self::new([value].into_iter())
    }
}

#[derive(Debug)]
struct Term {
    coefficient: usize,
    scale: f64,
    source: usize,
    flips: (usize, usize),
    u: Option<Arc<[f64]>>,
    v: Option<Arc<[f64]>>,
}

/// A term, specialized to one row.
struct RowTerm<'a> {
    scale: f64,
    flip: usize,
    source: &'a [Block],
    v: Option<&'a [Block]>,
}

/// A linear map of grids.
#[derive(Debug)]
pub struct Stencil {
    grid: Grid,
    level: Level,
    /// The terms of each plane of the result.
    planes: [Vec<Term>; 2],
}

impl Stencil {
    pub fn new(grid: Grid) -> Self {
        Self { grid, level: Level::new(), planes: [Vec::new(), Vec::new()] }
    }

    /// Adds a term, which [`Self::apply`] multiplies by the coefficient with this index.
    pub fn add(&mut self, coefficient: usize, flips: (usize, usize), u: &Factor, v: &Factor) {
        for (u, v) in u.0.iter().flat_map(|u| v.0.iter().map(move |v| (u, v))) {
            for source in 0..2 {
                let power = u.power + v.power + source;
                let scale = if power < 2 { u.scale * v.scale } else { -u.scale * v.scale };
                let (u, v) = (u.table.clone(), v.table.clone());
                self.planes[power % 2].push(Term { coefficient, scale, source, flips, u, v });
            }
        }
    }

    /// Writes one plane of the image of `source` to `out`, or adds it there.
    pub fn apply(&self, pass: Pass<'_>, plane: usize, out: &mut [f64]) -> Result<()> {
        let (terms, width) = (&self.planes[plane], self.grid.width());
        let row_count = (TASK_WORK / (width * terms.len().max(1))).max(1);
        let tasks = out.chunks_mut(row_count * width).enumerate();
        let scratch = || Vec::with_capacity(terms.len());
        threads::map_with(pass.threads, tasks, scratch, |row_terms, (task, out)| {
            for (row, out) in (task * row_count..).zip(out.chunks_exact_mut(width)) {
                row_terms.clear();
                row_terms.extend(terms.iter().filter_map(|term| term.specialize_to_row(row, width, pass)));
                dispatch!(self.level, simd => sum_row(simd, row_terms, pass.accumulate, out));
            }
            Ok(())
        })
        .map(drop)
    }

    /// Like [`Self::apply`], for both planes, which lie one after the other in `out`.
    pub fn apply_both(&self, pass: Pass<'_>, out: &mut [f64]) -> Result<()> {
        out.chunks_exact_mut(self.grid.plane())
            .enumerate()
            .try_for_each(|(plane, out)| self.apply(pass, plane, out))
    }
}

/// The arguments of one application of a [`Stencil`].
#[derive(Debug, Clone, Copy)]
pub struct Pass<'a> {
    pub source: [&'a [f64]; 2],
    pub coefficients: &'a [f64],
    pub accumulate: bool,
    pub threads: usize,
}

impl Term {
    #[inline]
    fn specialize_to_row<'a>(&'a self, row: usize, width: usize, pass: Pass<'a>) -> Option<RowTerm<'a>> {
        let scale =
            self.scale * pass.coefficients[self.coefficient] * self.u.as_ref().map_or(1.0, |u| u[row]);
        let blocks = |plane: &'a [f64], row: usize| plane[row * width..][..width].as_chunks().0.as_chunks().0;
        (scale != 0.0).then(|| RowTerm {
            scale,
            flip: self.flips.1,
            source: blocks(pass.source[self.source], row ^ self.flips.0),
            v: self.v.as_ref().map(|v| blocks(v, if v.len() > width { row } else { 0 })),
        })
    }
}

#[inline(always)]
fn sum_row<S: Simd>(simd: S, terms: &[RowTerm<'_>], accumulate: bool, out: &mut [f64]) {
    let out: &mut [Block] = out.as_chunks_mut().0.as_chunks_mut().0;
    for (index, out) in out.iter_mut().enumerate() {
        let mut sums = [f64x4::splat(simd, 0.0); BLOCK / 4];
        if accumulate {
            for (sum, out) in sums.iter_mut().zip(&*out) {
                *sum = f64x4::simd_from(simd, *out);
            }
        }
        for term in terms {
            match term.flip % 4 {
                0 => add_term::<S, 0>(simd, term, index, &mut sums),
                1 => add_term::<S, 1>(simd, term, index, &mut sums),
                2 => add_term::<S, 2>(simd, term, index, &mut sums),
                _ => add_term::<S, 3>(simd, term, index, &mut sums),
            }
        }
        for (out, sum) in out.iter_mut().zip(sums) {
            *out = sum.into();
        }
    }
}

/// `LANES` is the part of the flip that lies within a vector, which as a constant becomes one shuffle.
#[inline(always)]
fn add_term<S: Simd, const LANES: usize>(
    simd: S,
    term: &RowTerm<'_>,
    index: usize,
    sums: &mut [f64x4<S>; BLOCK / 4],
) {
    let (source, flip) = (&term.source[index ^ (term.flip / BLOCK)], term.flip % BLOCK / 4);
    let scale = f64x4::splat(simd, term.scale);
    if let Some(v) = term.v {
        for (k, (sum, v)) in sums.iter_mut().zip(&v[index]).enumerate() {
            let weight = scale * f64x4::simd_from(simd, *v);
            *sum = shuffle_lanes::<S, LANES>(simd, &source[k ^ flip]).mul_add(weight, *sum);
        }
    } else {
        for (k, sum) in sums.iter_mut().enumerate() {
            *sum = shuffle_lanes::<S, LANES>(simd, &source[k ^ flip]).mul_add(scale, *sum);
        }
    }
}

#[inline(always)]
fn shuffle_lanes<S: Simd, const LANES: usize>(simd: S, x: &[f64; 4]) -> f64x4<S> {
    f64x4::simd_from(simd, [x[LANES], x[1 ^ LANES], x[2 ^ LANES], x[3 ^ LANES]])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_flip_equals_the_definition_on_each_instruction_set() {
        let grid = Grid { rows: 4, columns: 64 };
        let number = |k: usize| Complex64::new((k as f64).sin(), (3.0 * k as f64).cos());
        let (re, im): (Vec<_>, Vec<_>) = (0..grid.plane()).map(|k| (number(k).re, number(k).im)).unzip();
        let pass = Pass { source: [&re, &im], coefficients: &[0.0, 2.0], accumulate: true, threads: 1 };
        for level in [Level::new(), Level::baseline()] {
            for (q, length) in (0..64).flat_map(|q| [1, 64, 256].map(|length| (q, length))) {
                let mut stencil = Stencil { level, ..Stencil::new(grid) };
                let (u, v) = (Factor::new((0..4).map(number)), Factor::new((0..length).map(number)));
                stencil.add(1, (q % 4, q), &u, &v);
                let mut out = vec![1.0; 2 * grid.plane()];
                stencil.apply_both(pass, &mut out).unwrap();
                for k in 0..grid.plane() {
                    let expected = 2.0 * number(k / 64) * number(k % length) * number(k ^ (q % 4 * 64 + q));
                    let actual = Complex64::new(out[k] - 1.0, out[grid.plane() + k] - 1.0);
                    assert!((actual - expected).norm() < 1e-13, "flip {q}, {length} weights, entry {k}");
                }
            }
        }
    }
}
