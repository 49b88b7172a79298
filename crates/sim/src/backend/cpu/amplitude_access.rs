//! Scalar access to a tile's amplitudes: loading and storing states, and density matrix readouts.

use crate::math::simd::Float;
use std::ops::Range;

use fearless_simd_macros::simd;
use ndarray::{ArrayView2, ArrayViewMut2};
use num_complex::{Complex, Complex64};

use super::vector::{Amplitude, Vector};
use crate::plan::Plan;
use crate::plan::gf2::coordinates;
use crate::plan::measure::Measure;

/// Finds amplitudes by basis index and by row within a tile.
#[derive(Clone, Copy)]
pub struct AmplitudeAccessor<'a> {
    plan: &'a Plan,
    lane_bits: usize,
    complex: bool,
}

impl<'a> AmplitudeAccessor<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        Self { plan, lane_bits: plan.layout.lane_bits, complex: plan.complex }
    }

    /// The vector that holds the real part, and the lane. Where lanes hold qubits, `row` is 0.
    #[inline(always)]
    fn locate(self, index: usize, row: usize) -> (usize, usize) {
        (index >> self.lane_bits << usize::from(self.complex), (index & ((1 << self.lane_bits) - 1)) + row)
    }

    #[inline(always)]
    fn get<V: Vector>(self, state: &[V], index: usize, row: usize) -> Complex64 {
        let (vector, lane) = self.locate(index, row);
        Complex64::new(
            state[vector][lane].into(),
            if self.complex { state[vector + 1][lane].into() } else { 0.0 },
        )
    }

    #[inline(always)]
    fn set<V: Vector>(self, state: &mut [V], index: usize, row: usize, value: Complex64) {
        let (vector, lane) = self.locate(index, row);
        state[vector][lane] = Float::from_f64(value.re);
        if self.complex {
            state[vector + 1][lane] = Float::from_f64(value.im);
        }
    }

    /// Zeros the state if `row_count` leave some of its lanes unused.
    fn clear_unused<V: Vector>(self, state: &mut [V], row_count: usize) {
        if row_count << self.lane_bits < V::LEN {
            state.fill(V::broadcast(state[0].token(), 0.0));
        }
    }

    /// Each basis state, with its index in memory before the first window.
    fn initial_order(self) -> impl Iterator<Item = (usize, usize)> {
        self.plan.prefix.order.from(self.plan.prefix.origin).enumerate()
    }

    /// Loads `states` into `psi` or, in a noisy plan, their density matrices.
    pub fn load_states<V: Vector>(self, psi: &mut [V], states: ArrayView2<'_, Complex64>) {
        self.clear_unused(psi, states.nrows());
        let qubit_count = states.ncols().ilog2();
        for (basis, index) in self.initial_order() {
            if self.plan.density {
                let pairs = states
                    .column(basis >> qubit_count)
                    .into_iter()
                    .zip(states.column(basis % states.ncols()));
                pairs.enumerate().for_each(|(row, (a, b))| self.set(psi, index, row, a * b.conj()));
            } else {
                (0..states.nrows()).for_each(|row| self.set(psi, index, row, states[[row, basis]]));
            }
        }
    }

    /// Writes the `gradients` of `states`, from the cotangent of the output of [`load_states`](Self::load_states).
    pub fn store_state_gradients<V: Vector>(
        self,
        lambda: &[V],
        states: ArrayView2<'_, Complex64>,
        mut gradients: ArrayViewMut2<'_, Complex64>,
    ) {
        let qubit_count = states.ncols().ilog2();
        for (basis, index) in self.initial_order() {
            for row in 0..states.nrows() {
                let cotangent = self.get(lambda, index, row);
                if self.plan.density {
                    let (a, b) = (basis >> qubit_count, basis % states.ncols());
                    gradients[[row, a]] += cotangent * states[[row, b]];
                    gradients[[row, b]] += cotangent.conj() * states[[row, a]];
                } else {
                    gradients[[row, basis]] = cotangent;
                }
            }
        }
    }

    /// Each run of the states of some `row_count`: its row, its basis indices and its vectors.
    ///
    /// A run is short enough to stay in cache while the lane of each row is accessed.
    fn iter_runs(self, row_count: usize) -> impl Iterator<Item = (usize, Range<usize>, Range<usize>)> {
        let (elements, parts) = (self.plan.elements(), 1 + usize::from(self.complex));
        let (run, lanes) = (elements.min(256), 1 << self.lane_bits);
        (0..elements).step_by(run).flat_map(move |first| {
            let scale_range = move |factor: usize| first * factor..(first + run) * factor;
            (0..row_count).map(move |row| (row, scale_range(lanes), scale_range(parts)))
        })
    }

    /// Copies the final states into `out`, one after another.
    #[simd]
    pub fn read_states<V: Vector, const COMPLEX: bool>(
        self,
        _: V::Isa,
        psi: &[V],
        out: &mut [Complex<V::Element>],
    ) {
        let read_complex = |parts: &[V], lane: usize| {
            Complex::new(parts[0][lane], if COMPLEX { parts[1][lane] } else { Float::from_f64(0.0) })
        };
        for (row, indices, vectors) in self.iter_runs(out.len() >> self.plan.bits) {
            let out = &mut out[row << self.plan.bits..][indices];
            let elements = psi[vectors].chunks_exact(Amplitude::<V, COMPLEX>::PARTS);
            if self.lane_bits == 0 {
                out.iter_mut().zip(elements).for_each(|(out, parts)| *out = read_complex(parts, row));
            } else {
                for (out, parts) in out.chunks_exact_mut(V::LEN).zip(elements) {
                    (0..V::LEN).for_each(|lane| out[lane] = read_complex(parts, lane));
                }
            }
        }
    }

    /// Sets `lambda` to the cotangent of the final states.
    #[simd]
    pub fn seed_states<V: Vector, const COMPLEX: bool>(
        self,
        _: V::Isa,
        lambda: &mut [V],
        cotangent: ArrayView2<'_, Complex64>,
    ) {
        self.clear_unused(lambda, cotangent.nrows());
        let cotangent = cotangent.as_standard_layout();
        let cotangent_values = cotangent.as_slice().expect("it is row-major");
        let set = |parts: &mut [V], lane: usize, value: &Complex64| {
            parts[parts.len() - 1][lane] = Float::from_f64(value.im);
            parts[0][lane] = Float::from_f64(value.re);
        };
        for (row, indices, vectors) in self.iter_runs(cotangent.nrows()) {
            let values = &cotangent_values[row << self.plan.bits..][indices];
            let elements = lambda[vectors].chunks_exact_mut(Amplitude::<V, COMPLEX>::PARTS);
            if self.lane_bits == 0 {
                elements.zip(values).for_each(|(parts, value)| set(parts, row, value));
            } else {
                for (parts, values) in elements.zip(values.chunks_exact(V::LEN)) {
                    (0..V::LEN).for_each(|lane| set(parts, lane, &values[lane]));
                }
            }
        }
    }

    /// Calls `visit` with each output, index and weight such that an output of a density matrix `rho` is the
    /// sum of `Re(conj(weight) rho[index])`.
    fn for_each_weight(self, mut visit: impl FnMut(usize, usize, Complex64)) {
        let qubit_count = self.plan.bits / 2;
        for j in 0..1 << qubit_count {
            match &self.plan.measure {
                Measure::Probabilities(bits) => {
                    visit(coordinates(j as u64, bits) as usize, j << qubit_count | j, Complex64::ONE)
                }
                Measure::Paulis(groups) => {
                    for group in groups {
                        let unit = if group.imaginary { Complex64::I } else { Complex64::ONE };
                        for term in &group.terms {
                            let weight = if term.sign.at(0, j) == 0 { term.weight } else { -term.weight };
                            visit(term.output, j << qubit_count | (j ^ group.flips), unit * weight);
                        }
                    }
                }
                Measure::State => unreachable!("a state is not a real readout"),
            }
        }
    }

    /// Adds the readout of the density matrices `rho` to `values`.
    pub fn read_density<V: Vector>(self, rho: &[V], mut values: ArrayViewMut2<'_, f64>) {
        self.for_each_weight(|output, index, weight| {
            for (row, value) in values.column_mut(output).iter_mut().enumerate() {
                *value += (weight.conj() * self.get(rho, index, row)).re;
            }
        });
        if let Measure::Probabilities(_) = self.plan.measure {
            // Clamp negative rounding errors to zero. Larger negative values are preserved: they come from a
            // superoperator that is not a channel, as in parameter shift.
            let rounding = if size_of::<V::Element>() == 4 { -1e-5..0.0 } else { -1e-11..0.0 };
            values.mapv_inplace(|value| if rounding.contains(&value) { 0.0 } else { value });
        }
    }

    /// Sets `lambda` to the cotangent of the final density matrices.
    pub fn seed_density<V: Vector>(self, lambda: &mut [V], cotangent: ArrayView2<'_, f64>) {
        self.clear_unused(lambda, 0);
        self.for_each_weight(|output, index, weight| {
            for (row, value) in cotangent.column(output).iter().enumerate() {
                self.set(lambda, index, row, self.get(lambda, index, row) + weight * value);
            }
        });
    }
}
