//! The instructions that compute a plan's dense operators, and propagate gradients backward through them.

use ketlearn_sim::circuit::matrix_exponential::Generator;
use ketlearn_sim::circuit::matrix_function::MatrixFunction;
use ketlearn_sim::plan::Plan;
use ketlearn_sim::plan::angles::Slot;

use super::tape::Edge;
use super::writer::{NONE, Opcode, Writer};

/// The scratch numbers for each entry of an exponential: three complex matrices, each with its derivative.
const SCRATCH: usize = 12;

/// The offset of a dense operator, or of its adjoint, among the matrix entries of a row.
pub fn get_offset(plan: &Plan, index: usize, adjoint: bool) -> usize {
    let size = |index: usize| plan.dense_operators[index].function.dimension().pow(2);
    2 * (0..index).map(size).sum::<usize>() + if adjoint { size(index) } else { 0 }
}

/// The number of entries in all matrices of a row.
pub fn count_entries(plan: &Plan) -> usize {
    get_offset(plan, plan.dense_operators.len(), false)
}

fn write_exponential(
    out: &mut Writer<'_>,
    generator: &Generator,
    nodes: impl Iterator<Item = u64>,
    cross: u64,
    target: usize,
) {
    let words = Vec::from_iter(generator.words().zip(nodes).map(|([x, z], node)| [x, z, node]));
    out.bytecode.partials = out.bytecode.partials.max(SCRATCH * generator.dimension.pow(2));
    let head = [generator.dimension as u64, cross, target as u64, words.len() as u64];
    out.emit(Opcode::Exponentiate, &[&head, words.as_flattened()]);
}

/// Computes every matrix. `nodes` has the node of each slot.
pub fn evaluate(out: &mut Writer<'_>, nodes: &[u64]) {
    let plan = out.job.plan;
    for (index, operator) in plan.dense_operators.iter().enumerate() {
        let (parameters, offset) =
            (operator.slots.iter().map(|&slot| nodes[slot]), get_offset(plan, index, false));
        match &*operator.function {
            MatrixFunction::Exponential(generator) => {
                write_exponential(out, generator, parameters, NONE, offset)
            }
            MatrixFunction::Entries(dimension) => {
                out.emit(
                    Opcode::AssembleMatrix,
                    &[&[*dimension as u64, offset as u64], &Vec::from_iter(parameters)],
                );
            }
        }
    }
}

/// Converts the reduced cross matrices to gradients, and returns each one's slot and source.
pub fn pull_back(out: &mut Writer<'_>, nodes: &[u64]) -> Vec<(Slot, Edge)> {
    let mut gradients = Vec::new();
    for (index, cross) in std::mem::take(&mut out.crosses) {
        let operator = &out.job.plan.dense_operators[index];
        let (first_sum, signs) = match &*operator.function {
            MatrixFunction::Exponential(generator) => {
                let (first_sum, parameters) =
                    (out.bytecode.sums, operator.slots.iter().map(|&slot| nodes[slot]));
                out.bytecode.sums += operator.slots.len();
                write_exponential(out, generator, parameters, cross as u64, first_sum);
                (first_sum, [1.0, 1.0])
            }
            // The gradient with respect to the entries is the conjugate of the cross matrix.
            MatrixFunction::Entries(_) => (cross, [1.0, -1.0]),
        };
        let edges = (first_sum..).zip(signs.into_iter().cycle()).map(|(sum, sign)| Edge::Sum(sum, sign));
        gradients.extend(operator.slots.iter().copied().zip(edges));
    }
    gradients
}
