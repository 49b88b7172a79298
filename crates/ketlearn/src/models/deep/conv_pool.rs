//! The convolutional network for quantum states (Cong, Choi and Lukin 2019).

use ndarray::{Array1, Array2, ArrayView2};

use crate::templates::chains;
use crate::{
    Batch, Circuit, Complex64, Error, Method, Operation, Options, Pauli, PauliString, PauliSum, Readout,
    Result,
};

/// The active qubits before the first unit and after each. A unit retains the middle qubit and every third from it.
fn list_active_qubits(qubit_count: usize, depth: usize) -> Result<Vec<Vec<usize>>> {
    let mut chains = chains(qubit_count);
    chains.truncate(depth.saturating_add(1));
    if chains.get(depth).is_none_or(|chain| chain.len() < 3) {
        let allowed = "at least 3 with no unit, 7 with one, 19 with two, and so on";
        return Err(Error::invalid(
            "the number of qubits",
            allowed,
            format!("{qubit_count} with depth={depth}"),
        ));
    }
    Ok(chains)
}

/// The exact circuit of `depth` units that recognizes the cluster phase of a chain, and its observable.
///
/// It is reconstructed from the paper's list of gates. A unit corrects the errors that preserve the phase, and
/// retains a third of the qubits. Controlled gates replace its measurements.
pub fn phase_recognition(qubit_count: usize, depth: usize) -> Result<(Circuit, PauliSum)> {
    let (mut circuit, chains) = (Circuit::new(qubit_count)?, list_active_qubits(qubit_count, depth)?);
    for [chain, retained] in chains.array_windows() {
        for pair in chain.windows(2).chain(retained.windows(2)) {
            circuit.gate("cz", [], pair.iter().copied())?;
        }
        for &qubit in chain.iter().filter(|qubit| retained.binary_search(qubit).is_err()) {
            circuit.gate("h", [], [qubit])?;
        }
        for (index, &qubit) in
            chain.iter().enumerate().filter(|(_, qubit)| retained.binary_search(qubit).is_ok())
        {
            let get_neighbor = |offset: isize| chain.get(index.checked_add_signed(offset)?).copied();
            if let (Some(left), Some(right)) = (get_neighbor(-1), get_neighbor(1)) {
                circuit.append(Operation::named("x", [], [qubit])?.controlled([left, right]))?;
            }
            for control in [get_neighbor(-2), get_neighbor(2)].into_iter().flatten() {
                circuit.gate("cz", [], [control, qubit])?;
            }
        }
    }
    let last = &chains[depth];
    let string =
        PauliString::new(last[last.len() / 2 - 1..].iter().copied().zip([Pauli::Z, Pauli::X, Pauli::Z]))?;
    Ok((circuit, string.into()))
}

/// The output of [`phase_recognition`] for each row of `states`. It is 1 for the cluster state.
///
/// The emulator measures every stabilizer `Z X Z`, and applies the units to those bits classically.
pub fn recognize_phase(
    states: ArrayView2<'_, Complex64>,
    depth: usize,
    method: Method,
) -> Result<Array1<f64>> {
    let qubit_count = states.ncols().max(1).ilog2() as usize;
    let ((circuit, observable), inputs) =
        (phase_recognition(qubit_count, depth)?, Array2::zeros((states.nrows(), 0)));
    let batch = Batch { states: Some(states.view()), ..Batch::new(inputs.view(), &[]) };
    if method == Method::Circuit {
        let program = circuit.compile(Readout::expectations([observable]), &Options::default())?;
        return Ok(program.run(&batch)?.into_real()?.column(0).to_owned());
    }
    let mut basis = circuit.empty_like();
    (1..qubit_count).try_for_each(|qubit| basis.gate("cz", [], [qubit - 1, qubit]).map(drop))?;
    (0..qubit_count).try_for_each(|qubit| basis.gate("h", [], [qubit]).map(drop))?;
    let distributions = basis
        .compile(Readout::Probabilities((0..qubit_count).collect()), &Options::default())?
        .run(&batch)?
        .into_real()?;

    /// The bit `offset` active qubits from the middle, after `units` units. It is 0 outside the chain.
    fn compute_syndrome_bit(outcome: usize, qubit_count: isize, units: usize, offset: isize) -> bool {
        let Some(before) = units.checked_sub(1) else {
            let qubit = qubit_count / 2 + offset;
            return (0..qubit_count).contains(&qubit) && outcome >> (qubit_count - 1 - qubit) & 1 == 1;
        };
        let is_in_range = (0..qubit_count).contains(&(qubit_count / 2 + offset * 3isize.pow(units as u32)));
        let s = |step: isize| compute_syndrome_bit(outcome, qubit_count, before, 3 * offset + step);
        is_in_range && s(0) ^ s(-2) ^ s(2) ^ (s(-4) & s(-2)) ^ (s(2) & s(4))
    }
    let signs = Array1::from_shape_fn(distributions.ncols(), |outcome| {
        if compute_syndrome_bit(outcome, qubit_count as isize, depth, 0) { -1.0 } else { 1.0 }
    });
    Ok(distributions.dot(&signs))
}
