//! Lowering a user's circuit to the gates and channels that an executor accepts.
//!
//! Each layer is an [`Executable`] around simpler ones, so each works on any executor. From the outside in:
//!
//! | Layer | What it adds |
//! |---|---|
//! | [`shot_estimation`] | Shots and readout error. |
//! | [`trajectories`] | Noise and measurements, by averaging over random pure states. |
//! | [`deferred_measurement`] | Measurements and resets, exactly, by rewriting them as gates on more qubits. |
//! | [`initial_state`] | Amplitude encoding. |

mod deferred_measurement;
mod gradient;
mod initial_state;
mod jump;
pub(crate) mod options;
mod outcomes;
pub(crate) mod program;
mod sample;
mod shot_estimation;
mod trajectories;

use crate::{Circuit, Error, Executable, Instruction, Options, Readout, Result};

/// The circuit with the noise model's channels, and with gates instead of basis encodings.
pub fn prepare_circuit(circuit: &Circuit, options: &Options) -> Result<Circuit> {
    options.check()?;
    // Sampling needs probabilities that sum to 1, which a matrix that is an argument does not guarantee.
    if (options.shots.is_some() || options.trajectories.is_some())
        && let Some(instruction) =
            circuit.instructions().iter().find(|candidate| candidate.is_unconstrained())
    {
        let reason = format!(
            "the circuit must be made of unitary gates and Kraus channels, and `bind` converts a unitary \
             linear_operator to such a gate; got {} on qubits {:?}",
            instruction.name(),
            instruction.qubits()
        );
        return Err(Error::unsupported("using shots or trajectories", reason));
    }
    initial_state::lower_basis_encodings(options.noise.apply(circuit)?)
}

pub use initial_state::BasisCheck;

/// Compiles an executable for `readout` of a [prepared](prepare_circuit) circuit, with adjoint-method gradients.
pub fn compile_readout(
    circuit: &Circuit,
    readout: &Readout,
    options: &Options,
) -> Result<Box<dyn Executable>> {
    if let Readout::State = readout {
        let incompatible = [
            (options.shots.is_some(), "shots"),
            (options.trajectories.is_some(), "trajectories"),
            (circuit.is_dynamic(), "a measurement or a reset"),
        ];
        if let Some((_, feature)) = incompatible.into_iter().find(|feature| feature.0) {
            return Err(Error::unsupported(
                format!("the state readout with {feature}"),
                "read observables or probabilities",
            ));
        }
    } else if options.shots.is_some()
        || (0..circuit.n_qubits()).any(|qubit| options.noise.readout_error(qubit).is_some())
    {
        return Ok(Box::new(shot_estimation::ShotEstimator::new(circuit, readout, options)?));
    }
    compile_exact_mean(circuit, readout, options)
}

/// Like [`compile_readout`], with infinitely many shots and no readout error in the final measurement.
fn compile_exact_mean(
    circuit: &Circuit,
    readout: &Readout,
    options: &Options,
) -> Result<Box<dyn Executable>> {
    let trimmed;
    let circuit = if circuit.is_dynamic() {
        trimmed = deferred_measurement::split_off_final_measurements(circuit, |qubit| {
            readout.is_diagonal_on(qubit)
        })?
        .0;
        &trimmed
    } else {
        circuit
    };
    match options.trajectories {
        Some(count) if is_random(circuit) => {
            Ok(Box::new(trajectories::Trajectories::new(circuit, readout, count, options)?))
        }
        _ if circuit.is_dynamic() => deferred_measurement::compile(
            &deferred_measurement::defer_measurements(circuit, &[], &options.noise)?.0,
            circuit,
            readout,
            options,
        ),
        _ => initial_state::compile(circuit, readout, options),
    }
}

/// Whether runs of the circuit can end in different states.
fn is_random(circuit: &Circuit) -> bool {
    circuit.is_noisy() || circuit.is_dynamic()
}

/// Appends `instructions` to `base`, and returns it.
fn extend_circuit(mut base: Circuit, instructions: impl IntoIterator<Item = Instruction>) -> Result<Circuit> {
    base.extend(instructions)?;
    Ok(base)
}
