//! Operations in the state's memory coordinates, and their commutation test.

use std::sync::Arc;

use super::angles::Slot;
use super::gf2::{Parity, Span, VectorList};
use crate::Matrix;
use crate::circuit::OperandList;
use crate::circuit::matrix_function::MatrixFunction;
use crate::circuit::pauli::Masks;

/// A qubit, in the coordinates of memory.
#[derive(Debug, Clone, Copy)]
pub struct Axis {
    /// XORed into an index, it flips this qubit and no other.
    pub direction: u64,
    /// The qubit's value at an index.
    pub value: Parity,
}

/// `(x, y) -> (c x - s y, c y + s x)`, by half of `angle`, on pairs of real numbers.
///
/// Partners' indices differ by `direction`, and `x` is the one at which `role` is 0. If `imaginary`, a real
/// part is paired with an imaginary part, and `role` counts as inverted on real parts.
#[derive(Debug, Clone)]
pub struct Rotation<A> {
    pub direction: u64,
    pub role: Parity,
    pub imaginary: bool,
    /// It acts only where all of these are 0.
    pub conditions: OperandList<Parity>,
    pub angle: A,
}

/// The operator of an [`Op::Matrix`].
#[derive(Debug, Clone)]
pub enum Operator<A> {
    /// A known matrix, which is unitary unless `lossy`.
    Fixed { matrix: Arc<Matrix>, lossy: bool },
    /// A matrix that is computed at run time from these parameters.
    Dense(Arc<MatrixFunction>, Vec<A>),
    /// One of [`Plan::dense_operators`](super::Plan::dense_operators), which is unitary unless `lossy`.
    Prepared { index: usize, lossy: bool },
}

/// An operation, whose angles are first expressions and later slots.
#[derive(Debug, Clone)]
pub enum Op<A = Slot> {
    Rotation(Rotation<A>),
    /// The product of `exp(-i t (-1)^parity / 2)` over these parities and angles.
    Phases(Vec<(Parity, A)>),
    /// One of [`Plan::tables`](super::Plan::tables), with the terms that it was made from.
    Table(usize, Vec<(Parity, A)>),
    /// An operator on `targets`, where all `conditions` are 0.
    Matrix {
        targets: Vec<Axis>,
        conditions: OperandList<Parity>,
        operator: Operator<A>,
    },
}

impl<A> Op<A> {
    /// Whether its adjoint may fail to undo it.
    pub fn is_lossy(&self) -> bool {
        let Self::Matrix { operator, .. } = self else { return false };
        match operator {
            Operator::Fixed { lossy, .. } | Operator::Prepared { lossy, .. } => *lossy,
            Operator::Dense(function, _) => !function.is_unitary(),
        }
    }

    /// The directions along which it mixes amplitudes.
    pub fn directions(&self) -> VectorList {
        match self {
            Self::Rotation(rotation) => VectorList::from([rotation.direction]),
            Self::Matrix { targets, .. } => targets.iter().map(|axis| axis.direction).collect(),
            Self::Phases(_) | Self::Table(..) => VectorList::new(),
        }
    }

    /// The masks of the parities that its coefficients depend on.
    pub fn masks(&self) -> VectorList {
        match self {
            Self::Rotation(rotation) => {
                rotation.conditions.iter().chain([&rotation.role]).map(|parity| parity.mask).collect()
            }
            Self::Matrix { targets, conditions, .. } => {
                targets.iter().map(|axis| &axis.value).chain(conditions).map(|parity| parity.mask).collect()
            }
            Self::Phases(terms) | Self::Table(_, terms) => {
                terms.iter().map(|(parity, _)| parity.mask).collect()
            }
        }
    }

    pub fn angles(&self) -> Box<dyn Iterator<Item = &A> + '_> {
        match self {
            Self::Rotation(rotation) => Box::new(std::iter::once(&rotation.angle)),
            Self::Phases(terms) | Self::Table(_, terms) => Box::new(terms.iter().map(|(_, angle)| angle)),
            Self::Matrix { operator: Operator::Dense(_, angles), .. } => Box::new(angles.iter()),
            Self::Matrix { .. } => Box::new(std::iter::empty()),
        }
    }

    /// The same op with each of its [`angles`](Self::angles) replaced by the next of `slots`.
    pub fn with_slots(self, slots: &mut impl Iterator<Item = Slot>) -> Op {
        let mut next = || slots.next().expect("every angle has a slot");
        match self {
            Self::Rotation(Rotation { direction, role, imaginary, conditions, .. }) => {
                Op::Rotation(Rotation { direction, role, imaginary, conditions, angle: next() })
            }
            Self::Phases(terms) => {
                Op::Phases(terms.into_iter().map(|(parity, _)| (parity, next())).collect())
            }
            Self::Table(table, terms) => {
                Op::Table(table, terms.into_iter().map(|(parity, _)| (parity, next())).collect())
            }
            Self::Matrix { targets, conditions, operator } => {
                let operator = match operator {
                    Operator::Fixed { matrix, lossy } => Operator::Fixed { matrix, lossy },
                    Operator::Dense(function, angles) => {
                        Operator::Dense(function, angles.iter().map(|_| next()).collect())
                    }
                    Operator::Prepared { index, lossy } => Operator::Prepared { index, lossy },
                };
                Op::Matrix { targets, conditions, operator }
            }
        }
    }
}

/// The directions that a set of ops mixes and the parities that it reads, which suffice to prove commutation.
#[derive(Debug, Clone, Default)]
pub struct Footprint {
    directions: Span,
    masks: Span,
}

impl Footprint {
    pub fn new<A>(op: &Op<A>) -> Self {
        Self { directions: op.directions().into_iter().collect(), masks: op.masks().into_iter().collect() }
    }

    /// The footprint of Pauli strings.
    pub fn from_strings(strings: &[Masks]) -> Self {
        Self {
            directions: strings.iter().map(|s| s.x).collect(),
            masks: strings.iter().map(|s| s.z).collect(),
        }
    }

    pub fn directions(&self) -> &[u64] {
        self.directions.basis()
    }

    pub fn add(&mut self, other: &Self) {
        self.directions.extend(other.directions().iter().copied());
        self.masks.extend(other.masks.basis().iter().copied());
    }

    /// Whether it mixes and depends on all of an index of `bit_count` bits, so that only a global phase commutes with
    /// it.
    pub fn is_full(&self, bit_count: usize) -> bool {
        self.directions.len().min(self.masks.len()) == bit_count
    }

    /// True if neither changes anything that the other depends on. A few commuting pairs fail this test.
    pub fn commutes_with(&self, other: &Self) -> bool {
        let is_orthogonal =
            |a: &Self, b: &Self| a.directions().iter().all(|&direction| b.masks.is_orthogonal_to(direction));
        is_orthogonal(self, other) && is_orthogonal(other, self)
    }
}
