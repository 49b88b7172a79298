//! The instructions that compute a plan's angles and encoded amplitudes, and propagate gradients backward through them.
//!
//! The nodes of one depth are one instruction. A node's gradient is gathered from its uses in a fixed order.

use ketlearn_sim::Expr;
use ketlearn_sim::circuit::expr::{Function, Node, Operator};

use super::writer::{Opcode, Writer};
use super::{Job, matrices};

/// The pseudo-operation of a constant node, and of an edge from a sum.
const LEAF: u64 = 255;

/// The pseudo-operation of an edge from the gradient of the initial state.
const START: u64 = 254;

/// One term of a gathered sum.
#[derive(Clone, Copy)]
pub enum Edge {
    /// One of the row's sums, times a factor.
    Sum(usize, f64),
    /// The real part of the gradient with respect to the initial state, at an index.
    Start(usize),
    /// The gradient of a node, times its derivative with respect to its first or second operand.
    Use([u64; 4]),
}

/// Writes the instruction that sums the edges of each target, which is a value or else a node's gradient.
pub fn emit_gather(out: &mut Writer<'_>, values: bool, targets: &[(usize, Vec<Edge>)]) {
    let (mut items, mut edges) = (Vec::new(), Vec::new());
    for (target, target_edges) in targets {
        items.extend([*target, edges.len(), edges.len() + target_edges.len()].map(|number| number as u64));
        edges.extend(target_edges.iter().map(|edge| match *edge {
            Edge::Sum(sum, factor) => [LEAF, sum as u64, factor.to_bits(), 0],
            Edge::Start(index) => [START, index as u64, 0, 0],
            Edge::Use(words) => words,
        }));
    }
    out.emit(Opcode::Gather, &[&[values.into(), targets.len() as u64], &items, edges.as_flattened()]);
}

/// The nodes of all angles. The first are the inputs and then the weights, used or not.
pub struct Tape {
    symbols: usize,
    nodes: usize,
    /// For each depth, each node's index, operation and two operands.
    levels: Vec<Vec<[u64; 4]>>,
    /// The node of each slot.
    roots: Vec<u64>,
    /// The index and the node of each encoded amplitude.
    encoded: Vec<[u64; 2]>,
}

impl Tape {
    pub fn new(job: Job<'_>) -> Self {
        let symbols = job.inputs + job.weights;
        let (mut nodes, mut levels) = (symbols, Vec::<Vec<_>>::new());
        // Each result is a node's index, and the first level that may use it.
        let expressions =
            job.plan.angles.expressions().iter().chain(job.encoded.iter().map(|(_, value)| value));
        let roots = Expr::fold(expressions, |node: Node<(u64, usize)>| {
            let (operation, a, b) = match node {
                Node::Input(index) => return (index as u64, 0),
                Node::Weight(index) => return ((job.inputs + index) as u64, 0),
                Node::Constant(value) => (LEAF, (value.to_bits(), 0), (0, 0)),
                Node::Unary(function, a) => (get_operation_code(function), a, a),
                Node::Binary(operator, a, b) => (operator as u64, a, b),
            };
            let level = a.1.max(b.1);
            levels.resize_with(levels.len().max(level + 1), Vec::new);
            levels[level].push([nodes as u64, operation, a.0, b.0]);
            nodes += 1;
            (nodes as u64 - 1, level + 1)
        });
        let mut roots = Vec::from_iter(roots.into_iter().map(|root| root.0));
        let amplitudes = job.encoded.iter().zip(roots.split_off(job.plan.angles.len()));
        let encoded = amplitudes.map(|(&(index, _), node)| [index as u64, node]).collect();
        Self { symbols, nodes, levels, roots, encoded }
    }

    fn begin_launch(&self, out: &mut Writer<'_>) {
        let cleared = if self.encoded.is_empty() { 0 } else { out.job.initial_state_len() };
        out.launch_one_block(self.nodes.max(cleared).max(matrices::count_entries(out.job.plan)));
    }

    pub fn evaluate(&self, out: &mut Writer<'_>) {
        out.bytecode.nodes = self.nodes;
        self.begin_launch(out);
        out.emit(Opcode::Symbols, &[]);
        for level in &self.levels {
            out.emit(Opcode::Evaluate, &[&[level.len() as u64], level.as_flattened()]);
        }
        out.emit(Opcode::Trigonometry, &[&self.roots]);
        matrices::evaluate(out, &self.roots);
        if !self.encoded.is_empty() {
            out.emit(Opcode::ClearInitialState, &[]);
            out.emit(Opcode::Encode, &[&[self.encoded.len() as u64], self.encoded.as_flattened()]);
        }
    }

    /// Propagates the reduced sums of the angles back to the inputs and weights.
    pub fn pull_back(&self, out: &mut Writer<'_>) {
        self.begin_launch(out);
        let mut edges = vec![Vec::new(); self.nodes];
        for (slot, edge) in matrices::pull_back(out, &self.roots) {
            edges[self.roots[slot] as usize].push(edge);
        }
        for &[index, node] in &self.encoded {
            edges[node as usize].push(Edge::Start(index as usize));
        }
        for &(sum, slot) in &out.angle_gradients {
            edges[self.roots[slot] as usize].push(Edge::Sum(sum, 0.5));
        }
        let is_operation = |node: &&[u64; 4]| node[1] != LEAF;
        for &[node, operation, a, b] in self.levels.iter().flatten().filter(is_operation) {
            let operands = if operation <= Operator::Pow as u64 { &[a, b][..] } else { &[a] };
            for (operand_index, &operand) in (0..).zip(operands) {
                edges[operand as usize].push(Edge::Use([operation | operand_index << 8, node, a, b]));
            }
        }
        let inner = self
            .levels
            .iter()
            .rev()
            .map(|level| level.iter().filter(is_operation).map(|node| node[0] as usize).collect());
        for nodes in inner.chain([Vec::from_iter(0..self.symbols)]) {
            let targets =
                Vec::from_iter(nodes.into_iter().map(|node| (node, std::mem::take(&mut edges[node]))));
            emit_gather(out, false, &targets);
        }
    }
}

/// The index of a function in `Operation` of `tape.cu`, where the operators come first.
fn get_operation_code(function: Function) -> u64 {
    Operator::Pow as u64 + 1 + function as u64
}
