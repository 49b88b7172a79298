//! Tests of internals that Python cannot access: exhausted budgets, the CDF, and cost formulas.

use ndarray::{Array2, array};
use rand::RngExt;

use super::amplitude_distribution::FoldedDistribution;
use super::minimum::{MinimumFindingRun, compute_minimum_distribution};
use super::*;
use crate::random::{Stream, stream};
use crate::{Circuit, Complex64, Gate, Operation};

fn rng() -> Stream {
    stream(0, "test", 0, 0)
}

fn assert_close(a: &[f64], b: &[f64], tolerance: f64) {
    assert_eq!(a.len(), b.len());
    assert!(a.iter().zip(b).all(|(a, b)| (a - b).abs() <= tolerance), "{a:?} differs from {b:?}");
}

/// A chi-square test at about four standard deviations, with the rare outcomes pooled.
fn assert_samples_match(distribution: &[f64], sample_count: usize, mut sample: impl FnMut() -> usize) {
    let mut counts = vec![0.0; distribution.len()];
    (0..sample_count).for_each(|_| counts[sample()] += 1.0);
    let mut cells = vec![(0.0, 0.0)];
    for (p, count) in distribution.iter().zip(counts) {
        match p * sample_count as f64 {
            expected @ 10.0.. => cells.push((expected, count)),
            expected => cells[0] = (cells[0].0 + expected, cells[0].1 + count),
        }
    }
    assert!(cells.len() > 2, "the distribution has too few outcomes for a chi-square test");
    let statistic: f64 =
        cells.iter().map(|(expected, count)| (count - expected).powi(2) / expected.max(1.0)).sum();
    let degrees_of_freedom = cells.len() as f64;
    assert!(
        statistic < degrees_of_freedom + 4.0 * (2.0 * degrees_of_freedom).sqrt() + 4.0,
        "{statistic} on {degrees_of_freedom} cells"
    );
}

fn build_bernoulli_circuit(a: f64) -> Circuit {
    let mut circuit = Circuit::new(2).unwrap();
    circuit.gate("h", [], [0]).unwrap().gate("ry", [(2.0 * a.sqrt().asin()).into()], [1]).unwrap();
    circuit
}

#[test]
fn truncated_minimum_finding_agrees_across_circuit_emulator_and_recursion() {
    let mut rng = rng();
    for (n, budget) in [(3, 2), (6, 5), (21, 14)] {
        let single_run = MinimumFindingRun { n, budget };
        let (distribution, values) =
            (single_run.distribution(), Vec::from_iter((0..n).map(|i| (i / 2) as f64)));
        assert!((distribution.iter().sum::<f64>() - 1.0).abs() < 1e-12);
        assert_samples_match(&distribution, 50_000, || single_run.sample(&mut rng));
        assert_samples_match(&compute_minimum_distribution(distribution.clone(), 2), 20_000, || {
            single_run.sample(&mut rng).min(single_run.sample(&mut rng))
        });
        if n < 10 {
            assert_samples_match(&distribution, 600, || single_run.run(&values, &mut rng).unwrap());
        }
    }
}

#[test]
fn truncated_k_minima_search_agrees_between_circuit_and_emulator() {
    let (search, mut rng) = (KMinimaSearch { n: 6, k: 2, budget: 4 }, rng());
    let (values, mut distribution) = ([5.0, 4.0, 3.0, 2.0, 1.0, 0.0], vec![0.0; 36]);
    for ranks in (0..100_000).map(|_| search.sample(&mut rng)) {
        distribution[6 * ranks[0] + ranks[1]] += 1e-5;
    }
    assert_samples_match(&distribution, 1000, || {
        search.run(&values, &mut rng).unwrap().iter().fold(0, |code, index| 6 * code + 5 - index)
    });
    for (n, k) in [(5, 5), (100, 99), (1000, 5), (100_000, 40)] {
        assert!((0..100).all(|_| KMinimaSearch::new(n, k).sample(&mut rng) == Vec::from_iter(0..k)));
    }
}

#[test]
fn the_full_budget_finds_the_first_of_equal_minima() {
    let minimum_finding = MinimumFinding { runs: 1 };
    for method in [Method::Emulate, Method::Circuit] {
        assert_eq!(minimum_finding.find(&[3.0, 0.0, 2.0, -0.0, 5.0], method, &mut rng()).unwrap(), 1);
        assert_eq!(minimum_finding.find(&[3.0], method, &mut rng()).unwrap(), 0);
    }
    assert!([1, 2, 3, 10, 100].iter().all(|&n| minimum_finding.rank_distribution(n)[0] > 0.999));
    assert_eq!(minimum_finding.sample_rank(usize::MAX, &mut rng()), 0);
}

#[test]
fn cdf_sums_probabilities_and_quantile_inverts_it() {
    let mut rng = rng();
    for clock_qubit_count in [1, 2, 5, 6, 7, 11] {
        for a in [1e-7, 0.003, 0.3, 0.77, 0.999, 1.0 - 1e-7] {
            let (outcomes, mut sum) = (FoldedDistribution::new(a, clock_qubit_count), 0.0);
            for k in 0..=1 << (clock_qubit_count - 1) {
                let probability = outcomes.probability(k);
                if probability > 1e-10 {
                    assert_eq!(outcomes.quantile(sum + probability * rng.random_range(0.05..0.95)), k);
                }
                sum += probability;
                assert!((outcomes.cdf(k) - sum).abs() < 5e-12, "clock {clock_qubit_count}, a {a}, k {k}");
            }
        }
    }
}

#[test]
fn emulated_median_matches_circuit() {
    let mut rng = rng();
    for repeat_count in [1, 3, 9] {
        let estimator = AmplitudeEstimation { clock_qubits: 3, repeats: repeat_count };
        let (single, estimates) = (estimator.distribution(0.3).unwrap(), estimator.estimates().unwrap());
        assert_close(
            &single,
            &estimator.probabilities(&build_bernoulli_circuit(0.3), 1, Method::Circuit).unwrap(),
            1e-10,
        );
        let majority_probability = |p: f64| {
            let counts = (0..1u32 << repeat_count).map(|trials| trials.count_ones() as i32);
            let counts = counts.filter(|&count| 2 * count > repeat_count as i32);
            counts.map(|count| p.powi(count) * (1.0 - p).powi(repeat_count as i32 - count)).sum::<f64>()
        };
        let compute_cumulative = |k: usize| majority_probability(single[..k].iter().sum());
        let distribution =
            Vec::from_iter((0..single.len()).map(|k| compute_cumulative(k + 1) - compute_cumulative(k)));
        let index_of = |estimate: f64| estimates.iter().position(|&value| value == estimate).unwrap();
        assert_samples_match(&distribution, 100_000, || index_of(estimator.sample(0.3, &mut rng)));
        assert_samples_match(&distribution, 200, || {
            index_of(estimator.run(&build_bernoulli_circuit(0.3), 1, &mut rng).unwrap())
        });
    }
}

#[test]
fn error_bound_holds_for_every_probability() {
    let mut rng = rng();
    for (error, failure) in [(0.3, 0.2), (0.0123, 0.19), (0.01, 0.01), (1e-6, 0.05), (1e-13, 0.01)] {
        let estimator = AmplitudeEstimation::within(error, failure);
        estimator.check().unwrap();
        for a in (0..=40).map(|step| f64::from(step) / 40.0) {
            let miss_count = (0..1000).filter(|_| (estimator.sample(a, &mut rng) - a).abs() > error).count();
            assert!(
                miss_count as f64 <= 1000.0 * failure + 3.0 * (1000.0 * failure).sqrt(),
                "{estimator:?} at {a}"
            );
        }
    }
    assert_eq!(
        AmplitudeEstimation::within(0.0123, 0.19),
        AmplitudeEstimation { clock_qubits: 8, repeats: 1 }
    );
    for invalid in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        AmplitudeEstimation::within(invalid, invalid).check().unwrap();
    }
}

#[test]
fn degenerate_and_conjugate_phases_match_circuit() {
    let mut shift = Circuit::new(2).unwrap();
    let matrix = Array2::from_shape_fn((4, 4), |(i, j)| Complex64::from(f64::from(i == [1, 2, 0, 3][j])));
    shift.append(Operation::new(Gate::Unitary(matrix.into()), [], [0, 1])).unwrap();
    let (estimator, mut rng) = (PhaseEstimation { clock_qubits: 4 }, rng());
    for unitary in [shift, build_bernoulli_circuit(0.2)] {
        let distribution =
            estimator.probabilities(&unitary, &build_bernoulli_circuit(0.3), Method::Circuit).unwrap();
        assert_close(
            &distribution,
            &estimator.probabilities(&unitary, &build_bernoulli_circuit(0.3), Method::Emulate).unwrap(),
            1e-10,
        );
        let mut outcomes = vec![0; 20_000];
        estimator
            .measure(&unitary, &build_bernoulli_circuit(0.3), Method::Emulate, &mut rng, &mut outcomes)
            .unwrap();
        assert_samples_match(&distribution, outcomes.len(), || outcomes.pop().unwrap() as usize);
    }
}

#[test]
fn overlaps_agree_with_their_circuits_on_zero_vectors_too() {
    let vectors: [&[f64]; 3] = [&[1.0, -2.0, 0.5], &[3.0, -4.0, -1.0], &[0.0; 3]];
    for test in [Overlap::Hadamard, Overlap::NormState, Overlap::Swap] {
        for (a, b) in vectors.iter().flat_map(|a| vectors.map(|b| (a, b))) {
            let [aa, bb, ab] = Overlap::products(a, b).unwrap();
            let p0 = test.probability(aa, bb, ab);
            assert_close(
                &[p0, test.squared_distance(p0, aa, bb)],
                &[test.run(a, b).unwrap(), aa + bb - 2.0 * ab],
                1e-10,
            );
        }
    }
}

#[test]
fn mean_distance_matches_closed_form_and_resource_counts() {
    let mut rng = rng();
    for (count, dimension) in [1, 2, 3, 4, 7, 8, 33].into_iter().flat_map(|m| [1, 2, 3, 9].map(|d| (m, d))) {
        let mut rows = Array2::from_shape_fn((count + 1, dimension), |_| rng.random_range(-1.0..1.0));
        let (query, members) = (rows.row(0).to_vec(), rows.slice(ndarray::s![1.., ..]));
        let circuit = mean_distance::circuit(&query, members, 3.0).unwrap();
        assert_eq!(circuit.resources().unwrap(), mean_distance::resources(count, dimension));
        let expected = mean_distance::probability(&query, members, 3.0).unwrap();
        assert_close(&[mean_distance::run(&query, members, 3.0).unwrap()], &[expected], 1e-10);

        rows.outer_iter_mut().for_each(|mut row| row /= row.dot(&row).sqrt());
        let (query, members) = (rows.row(0).to_vec(), rows.slice(ndarray::s![1.., ..]));
        let [variance, distance] = mean_distance::published_terms(&query, members).unwrap();
        let expected = mean_distance::published_probability(0.5, variance, distance);
        assert_close(&[mean_distance::published_run(&query, members, 0.5).unwrap()], &[expected], 1e-10);
    }
    assert_eq!(mean_distance::run(&[0.0], array![[0.0]].view(), 0.0).map(|p| p < 1e-20).ok(), Some(true));
}

#[test]
fn tomography_recovers_magnitudes_and_signs() {
    let x = [0.6, -0.48, 0.0, -0.64, 0.0];
    for method in [Method::Emulate, Method::Circuit] {
        assert_close(&Tomography::linf(5, 0.01).estimate(&x, method, &mut rng()).unwrap(), &x, 0.01);
        assert_close(&Tomography::l2(5, 0.0).estimate(&x, method, &mut rng()).unwrap(), &x, 1e-7);
        assert_eq!(Tomography::l2(1, 0.5).estimate(&[-1.0], method, &mut rng()).unwrap(), [-1.0]);
    }
}
