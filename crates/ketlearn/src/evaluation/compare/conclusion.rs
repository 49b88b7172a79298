//! The outcome of a comparison, and its summary in sentences.

use serde::Serialize;

use super::cross_validation::Run;
use super::interval::{Scorer, mean};
use super::text::{format_score, format_signed};
use super::{CompareOptions, Entry, Estimate, Family};

/// A smaller difference is not reported, even if it is significant. It would print as 0.00.
const MIN_DIFFERENCE: f64 = 0.005;

/// How the best quantum model compares with the best classical one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// No model is measurably better than a constant.
    NoBetterThanChance,
    /// The interval of their difference contains 0, or the difference is under 0.005.
    NoDifference,
    /// The quantum model scores measurably higher.
    QuantumBetter,
    /// The classical model scores measurably higher.
    ClassicalBetter,
}

/// Finds the index of the best run of a family.
pub(super) fn find_best_run(runs: &[Run], family: Family) -> usize {
    let members = (0..runs.len()).filter(|&k| runs[k].candidate.0 == family);
    members
        .min_by(|&a, &b| mean(&runs[a].losses).total_cmp(&mean(&runs[b].losses)))
        .expect("no family is empty")
}

/// Returns whether a significant difference is positive, or `None` if it is not significant.
fn test_sign(difference: Estimate) -> Option<bool> {
    let is_significant = difference.low * difference.high > 0.0 && difference.value.abs() >= MIN_DIFFERENCE;
    is_significant.then_some(difference.value > 0.0)
}

/// Returns the outcome and its summary. `models` has an entry for each run.
pub(super) fn draw_conclusion(
    runs: &[Run],
    models: &[Entry],
    scorer: &Scorer<'_>,
    settings: &CompareOptions,
) -> (Outcome, Vec<String>) {
    if !models.iter().any(|model| model.beats_chance) {
        let sentences = [
            "No model is better than chance.",
            "None does measurably better than always giving the same answer, so there is no measurable difference \
             between quantum and classical models either.",
            "The columns may not predict this target, or the rows may be too few to show it.",
        ];
        return (Outcome::NoBetterThanChance, sentences.map(Into::into).into());
    }
    let [quantum_index, classical_index] =
        [Family::Quantum, Family::Classical].map(|family| find_best_run(runs, family));
    let (run, quantum, classical) = (&runs[quantum_index], &models[quantum_index], &models[classical_index]);
    let difference = scorer.difference(&run.losses, &runs[classical_index].losses);
    let (outcome, headline) = match test_sign(difference) {
        Some(true) => {
            (Outcome::QuantumBetter, "A quantum model is measurably better than the classical baselines.")
        }
        Some(false) => {
            (Outcome::ClassicalBetter, "A classical model is measurably better than the quantum models.")
        }
        None => {
            (Outcome::NoDifference, "There is no measurable difference between quantum and classical models.")
        }
    };
    let scores = format!(
        "The best quantum model ({}) scores {}, and the best classical one ({}) scores {}. The difference is {}, \
         and could be anything from {} to {}.",
        quantum.name,
        format_score(quantum.score.value),
        classical.name,
        format_score(classical.score.value),
        format_signed(difference.value),
        format_signed(difference.low),
        format_signed(difference.high),
    );
    let is_control =
        |other: &&Run| (other.candidate.0, other.candidate.1) == (Family::Unentangled, run.candidate.1);
    let control = runs.iter().find(is_control).expect("each quantum model has a control");
    let entanglement = format!(
        "Without its entangling gates that quantum model scores {}, so entanglement {}.",
        format_score(scorer.score(&control.losses).value),
        match test_sign(scorer.difference(&run.losses, &control.losses)) {
            Some(true) => "helps it",
            Some(false) => "harms it",
            None => "makes no measurable difference",
        }
    );
    let noisy = &run.degraded.as_ref().expect("a quantum model has a circuit")[1];
    let device = format!(
        "With {} shots and noisy gates it scores {}, which is {}.",
        settings.shots,
        format_score(scorer.score(noisy).value),
        match test_sign(scorer.difference(noisy, &run.losses)) {
            Some(false) => "measurably worse",
            _ => "no measurable loss",
        }
    );
    let mut sentences = vec![headline.into(), scores, entanglement, device];
    if outcome == Outcome::QuantumBetter {
        sentences.push(
            "This is no quantum speed-up: the circuits were simulated classically, and a classical model that was \
             not tried may do as well."
                .into(),
        );
    }
    (outcome, sentences)
}
