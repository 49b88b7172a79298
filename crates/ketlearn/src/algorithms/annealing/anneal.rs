//! Solving Ising and QUBO problems by annealing under `H(s) = -A(s) Σ X + B(s) E`.

use std::num::NonZero;

use ndarray::{Array1, Array2, Axis};
use serde::Deserialize;

use super::Ising;
use super::ising::{check_spins, decode_spins};
use super::path::Path;
use crate::evolution::{self, Coefficient, EvolutionOptions, Hamiltonian, Schedule};
use crate::memory_limit::{self, Bytes};
use crate::threads;
use crate::{Complex64, Error, Pauli, PauliString, PauliSum, Result, random, sim};

/// The maximum spin count for state-vector evolution and for the exhaustive search of the minimum energy.
const MAX_WAVE_SPINS: usize = 20;

/// The inverse temperature and the replica count of the path integral, for a problem scaled as in [`anneal`].
const BETA: f64 = 16.0;
const REPLICAS: usize = 16;

/// An energy function to minimize.
#[derive(Debug, Clone, PartialEq)]
pub struct Problem {
    ising: Ising,
    offset: f64,
    binary: bool,
}

impl Problem {
    /// The sum of `value s_a s_b` over `terms`, or of `value s_a` where `a == b`, for spins of 1 and -1.
    pub fn ising(spin_count: usize, terms: &[(usize, usize, f64)]) -> Result<Self> {
        Self::new(spin_count, terms, false)
    }

    /// The sum of `value x_a x_b` over `terms`, for bits.
    pub fn qubo(bit_count: usize, terms: &[(usize, usize, f64)]) -> Result<Self> {
        Self::new(bit_count, terms, true)
    }

    fn new(spin_count: usize, terms: &[(usize, usize, f64)], binary: bool) -> Result<Self> {
        check_spins(spin_count)?;
        let (mut bias, mut weights, mut offset) =
            (Array1::zeros(spin_count), Array2::zeros((spin_count, spin_count)), 0.0);
        for &(a, b, value) in terms {
            if a.max(b) >= spin_count {
                return Err(Error::invalid("a variable", format!("below {spin_count}"), a.max(b)));
            }
            sim::Error::check_finite([value], |_| format!("the coefficient at ({a}, {b})"))?;
            // A bit is `(1 - s) / 2`.
            let pair = if binary { value / 4.0 } else { value };
            if a != b {
                weights[[a, b]] -= pair;
                weights[[b, a]] -= pair;
            }
            if binary {
                bias[a] += pair;
                bias[b] += pair;
                offset += if a == b { 2.0 * pair } else { pair };
            } else if a == b {
                bias[a] -= value;
            }
        }
        Ok(Self { ising: Ising::new(0.0, bias, weights)?, offset, binary })
    }
}

/// How an anneal is simulated.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Dynamics {
    /// Simulated quantum annealing, by path-integral Monte Carlo. Its sweeps are not a physical time.
    #[default]
    PathIntegral,
    /// The Schrödinger equation of a closed system, for up to 20 spins.
    Schrodinger,
}

/// The options of [`anneal`].
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct AnnealSettings {
    /// Rows of `s`, `A` and `B`, with `s` increasing from 0 to 1. They are interpolated linearly.
    pub schedule: Vec<[f64; 3]>,
    /// The duration, or the number of sweeps of the path integral.
    pub time: f64,
    /// The number of anneals.
    pub shots: usize,
    /// The simulation method.
    pub dynamics: Dynamics,
    /// The seed.
    pub seed: u64,
    /// The maximum number of threads.
    pub threads: Option<NonZero<usize>>,
}

impl Default for AnnealSettings {
    fn default() -> Self {
        let (dynamics, seed, threads) = Default::default();
        Self {
            schedule: vec![[0.0, 1.0, 0.0], [1.0, 0.0, 1.0]],
            time: 200.0,
            shots: 100,
            dynamics,
            seed,
            threads,
        }
    }
}

/// The outcomes of the anneals, sorted by ascending energy.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Annealed {
    /// A row of spins, or of bits, for each anneal.
    pub samples: Array2<i8>,
    /// The energy of each sample.
    pub energies: Array1<f64>,
    /// The minimum energy over all states, for up to 20 variables.
    pub exact_energy: Option<f64>,
}

/// Anneals a problem. Its energy `E` is first scaled so that the root mean square of the field on a spin is 1.
pub fn anneal(problem: &Problem, settings: &AnnealSettings) -> Result<Annealed> {
    let (ising, spin_count, AnnealSettings { time, shots, seed, .. }) =
        (&problem.ising, problem.ising.spins(), settings);
    if !(1.0..=1e9).contains(time) {
        return Err(Error::invalid("time", "from 1 to 1e9", time));
    }
    if *shots == 0 {
        return Err(Error::invalid("shots", "at least 1", 0));
    }
    memory_limit::require(Bytes(32.0 * *shots as f64 * spin_count as f64), |_| {
        (format!("{shots} anneals"), "reduce shots".into())
    })?;
    let [driver, factor] = build_schedules(settings)?;
    let max_magnitude =
        ising.bias.iter().chain(&ising.weights).fold(f64::MIN_POSITIVE, |max, x| x.abs().max(max));
    let squares: f64 = ising.bias.iter().chain(&ising.weights).map(|x| (x / max_magnitude).powi(2)).sum();
    let energy_scale = max_magnitude * (squares.max(1.0) / spin_count as f64).sqrt();
    let scaled =
        Ising { field: 0.0, bias: &ising.bias / energy_scale, weights: &ising.weights / energy_scale };

    let mut samples = Array2::zeros((*shots, spin_count));
    if settings.dynamics == Dynamics::Schrodinger {
        let (mut distribution, mut entries) =
            (evolve_state_vector(&scaled, [driver, factor], settings)?, samples.iter_mut());
        random::multinomial(
            &mut random::stream(*seed, "anneal", 0, 0),
            *shots as u64,
            &mut distribution,
            &mut |state, count| {
                (0..count)
                    .flat_map(|_| decode_spins(state, spin_count))
                    .zip(&mut entries)
                    .for_each(|(spin, entry)| *entry = spin);
            },
        );
    } else {
        let sweep_count = time.ceil() as usize;
        let strengths = |sweep: usize| {
            [&driver, &factor].map(|curve| BETA * curve.at(time * sweep as f64 / sweep_count as f64))
        };
        threads::map(
            threads::resolve_thread_count(settings.threads),
            samples.outer_iter_mut().zip(0..*shots as u64),
            |(mut row, shot)| {
                let mut path = Path::new(spin_count, REPLICAS, random::stream(*seed, "anneal", 0, shot));
                path.run(&scaled, (0..=sweep_count).map(strengths))?;
                row.assign(&path.spins.row(0));
                Ok::<_, Error>(())
            },
        )?;
    }
    let (energies, mut order) = (ising.energies(samples.view()) + problem.offset, Vec::from_iter(0..*shots));
    order.sort_by(|&a, &b| energies[a].total_cmp(&energies[b]));
    let min_energy = || ising.diagonal().into_iter().fold(f64::INFINITY, f64::min) + problem.offset;
    Ok(Annealed {
        samples: samples
            .select(Axis(0), &order)
            .mapv(|spin| if problem.binary { i8::from(spin < 0.0) } else { spin as i8 }),
        energies: energies.select(Axis(0), &order),
        exact_energy: (spin_count <= MAX_WAVE_SPINS).then(min_energy),
    })
}

/// Validates the schedule, and returns `A` and `B` as functions of time.
fn build_schedules(settings: &AnnealSettings) -> Result<[Schedule; 2]> {
    let rows = &settings.schedule;
    let covers_unit_interval =
        rows.first().zip(rows.last()).is_some_and(|(first, last)| (first[0], last[0]) == (0.0, 1.0));
    if !covers_unit_interval
        || !rows.is_sorted_by(|a, b| a[0] < b[0])
        || rows.as_flattened().iter().any(|x| !(0.0..=1e3).contains(x))
    {
        return Err(Error::invalid(
            "the schedule",
            "rows of s, A and B, with s increasing from 0 to 1, and A and B from 0 to 1000",
            format!("{} rows, starting with {:?}", rows.len(), &rows[..rows.len().min(8)]),
        ));
    }
    let curve = |k: usize| {
        Schedule::new(
            rows.iter().map(|row| row[0] * settings.time).collect(),
            rows.iter().map(|row| row[k]).collect(),
        )
    };
    Ok([curve(1)?, curve(2)?])
}

/// The probability of each state after the anneal, which starts in the ground state of the driver.
fn evolve_state_vector(
    ising: &Ising,
    [driver, factor]: [Schedule; 2],
    settings: &AnnealSettings,
) -> Result<Vec<f64>> {
    let spin_count = ising.spins();
    if spin_count > MAX_WAVE_SPINS {
        let allowed = format!(
            "at most {MAX_WAVE_SPINS} for the Schrödinger equation (\"path-integral\" supports more)"
        );
        return Err(Error::invalid("the number of variables", allowed, spin_count));
    }
    let (mut transverse, mut longitudinal) = (PauliSum::default(), PauliSum::default());
    for a in 0..spin_count {
        transverse.terms.push((-1.0, PauliString::new([(a, Pauli::X)])?));
        longitudinal.terms.push((-ising.bias[a], PauliString::new([(a, Pauli::Z)])?));
        for b in 0..a {
            longitudinal
                .terms
                .push((-ising.weights[[a, b]], PauliString::new([(a, Pauli::Z), (b, Pauli::Z)])?));
        }
    }
    let terms = vec![
        (Coefficient::Sampled(driver), transverse.into()),
        (Coefficient::Sampled(factor), longitudinal.into()),
    ];
    let start = Array2::from_elem((1, 1 << spin_count), Complex64::from((-0.5 * spin_count as f64).exp2()));
    let options = EvolutionOptions {
        tolerance: 1e-4,
        threads: settings.threads,
        ..EvolutionOptions::at([settings.time])
    };
    Ok(evolution::schrodinger(&Hamiltonian { terms }, start.view(), &options)?
        .states
        .iter()
        .map(Complex64::norm_sqr)
        .collect())
}
