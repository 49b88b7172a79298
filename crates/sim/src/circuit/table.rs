//! The gate table. Simulation, gradients, decomposition and the Python methods all follow from its rows.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2};

use num_complex::Complex64;

use crate::Pauli::{self, X, Y, Z};
use crate::{Error, Result};

/// A named gate.
#[derive(Debug)]
pub struct Standard {
    /// Its name, which is OpenQASM's where OpenQASM has the gate.
    pub name: &'static str,
    /// The names of its angles.
    pub angles: &'static [&'static str],
    /// The number of its leading qubits that are controls.
    pub controls: usize,
    /// Its action on the remaining qubits when every control is 1.
    pub body: Body,
    /// A one-line description for the manual.
    pub summary: &'static str,
}

/// The action of a [`Standard`] gate on its targets.
#[derive(Debug, Clone, Copy)]
pub enum Body {
    /// A fixed one-qubit matrix.
    Fixed([[Complex64; 2]; 2]),
    /// The exchange of two qubits.
    Swap,
    /// Rotations, applied from first to last.
    Rotations(&'static [Factor]),
}

/// The rotation `exp(-i t P / 2)`, where `t` is `offset` plus `scale` times one of the gate's angles.
#[derive(Debug, Clone, Copy)]
pub struct Factor {
    /// `P`, with a letter for each target. The empty word gives a global phase.
    pub word: &'static [Pauli],
    /// The index of the gate's angle.
    pub angle: usize,
    /// The angle's multiplier.
    pub scale: f64,
    /// The constant part.
    pub offset: f64,
}

impl Standard {
    /// The gate with this name.
    pub fn named(name: &str) -> Result<&'static Self> {
        TABLE.iter().find(|gate| gate.name == name).ok_or_else(|| {
            let names: Vec<_> = TABLE.iter().map(|gate| gate.name).collect();
            Error::invalid("a gate's name", format!("one of {}", names.join(", ")), format!("{name:?}"))
        })
    }

    /// The number of qubits, controls included.
    pub fn qubits(&self) -> usize {
        self.controls
            + match self.body {
                Body::Fixed(_) => 1,
                Body::Swap => 2,
                Body::Rotations(factors) => factors.iter().map(|factor| factor.word.len()).max().unwrap_or(0),
            }
    }
}

impl serde::Serialize for Standard {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name)
    }
}

impl<'de> serde::Deserialize<'de> for &'static Standard {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Standard::named(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

const fn c(re: f64, im: f64) -> Complex64 {
    Complex64::new(re, im)
}

const fn diagonal(re: f64, im: f64) -> Body {
    Body::Fixed([[ONE, ZERO], [ZERO, c(re, im)]])
}

/// A rotation about `word` by one angle.
const fn rotation(word: &'static [Pauli], angle: usize) -> Factor {
    Factor { word, angle, scale: 1.0, offset: 0.0 }
}

/// The global phase `exp(i scale t)`, for the angle `t`.
const fn phase(angle: usize, scale: f64) -> Factor {
    Factor { word: &[], angle, scale: -2.0 * scale, offset: 0.0 }
}

const ZERO: Complex64 = c(0.0, 0.0);
const ONE: Complex64 = c(1.0, 0.0);
const R: f64 = FRAC_1_SQRT_2;

const PAULI_X: Body = Body::Fixed([[ZERO, ONE], [ONE, ZERO]]);
const PAULI_Y: Body = Body::Fixed([[ZERO, c(0.0, -1.0)], [c(0.0, 1.0), ZERO]]);
const PAULI_Z: Body = diagonal(-1.0, 0.0);
const H: Body = Body::Fixed([[c(R, 0.0), c(R, 0.0)], [c(R, 0.0), c(-R, 0.0)]]);
const SX: Body = Body::Fixed([[c(0.5, 0.5), c(0.5, -0.5)], [c(0.5, -0.5), c(0.5, 0.5)]]);
const SXDG: Body = Body::Fixed([[c(0.5, -0.5), c(0.5, 0.5)], [c(0.5, 0.5), c(0.5, -0.5)]]);
const RX: Body = Body::Rotations(&[rotation(&[X], 0)]);
const RY: Body = Body::Rotations(&[rotation(&[Y], 0)]);
const RZ: Body = Body::Rotations(&[rotation(&[Z], 0)]);
const P: Body = Body::Rotations(&[rotation(&[Z], 0), phase(0, 0.5)]);
const ROT: Body = Body::Rotations(&[rotation(&[Z], 0), rotation(&[Y], 1), rotation(&[Z], 2)]);
const U: Body =
    Body::Rotations(&[rotation(&[Z], 2), rotation(&[Y], 0), rotation(&[Z], 1), phase(1, 0.5), phase(2, 0.5)]);
const U2: Body = Body::Rotations(&[
    rotation(&[Z], 1),
    Factor { word: &[Y], angle: 0, scale: 0.0, offset: FRAC_PI_2 },
    rotation(&[Z], 0),
    phase(0, 0.5),
    phase(1, 0.5),
]);
const PHASED_U: Body = Body::Rotations(&[
    rotation(&[Z], 2),
    rotation(&[Y], 0),
    rotation(&[Z], 1),
    phase(1, 0.5),
    phase(2, 0.5),
    phase(3, 1.0),
]);

macro_rules! table {
    ($($name:literal ($($angle:ident),*) $controls:literal $body:expr, $summary:literal;)*) => {
        &[$(Standard {
            name: $name,
            angles: &[$(stringify!($angle)),*],
            controls: $controls,
            body: $body,
            summary: $summary,
        }),*]
    };
}

/// Every named gate. A row gives the name, the angles, the number of controls, the body and a summary.
pub static TABLE: &[Standard] = table! {
    "id" () 0 diagonal(1.0, 0.0), "The identity.";
    "x" () 0 PAULI_X, "Pauli X, the bit flip.";
    "y" () 0 PAULI_Y, "Pauli Y.";
    "z" () 0 PAULI_Z, "Pauli Z, the phase flip.";
    "h" () 0 H, "The Hadamard gate.";
    "s" () 0 diagonal(0.0, 1.0), "The square root of Z, diag(1, i).";
    "sdg" () 0 diagonal(0.0, -1.0), "The adjoint of S.";
    "t" () 0 diagonal(R, R), "The square root of S, diag(1, exp(i pi / 4)).";
    "tdg" () 0 diagonal(R, -R), "The adjoint of T.";
    "sx" () 0 SX, "The square root of X.";
    "sxdg" () 0 SXDG, "The adjoint of SX.";
    "rx" (theta) 0 RX, "exp(-i theta X / 2).";
    "ry" (theta) 0 RY, "exp(-i theta Y / 2).";
    "rz" (theta) 0 RZ, "exp(-i theta Z / 2).";
    "p" (lam) 0 P, "The phase gate, diag(1, exp(i lam)).";
    "u" (theta, phi, lam) 0 U, "Any one-qubit gate: P(lam), then RY(theta), then P(phi).";
    "u1" (lam) 0 P, "OpenQASM 2's name for P.";
    "u2" (phi, lam) 0 U2, "U(pi / 2, phi, lam).";
    "u3" (theta, phi, lam) 0 U, "OpenQASM 2's name for U.";
    "rot" (phi, theta, omega) 0 ROT, "RZ(phi), then RY(theta), then RZ(omega), as PennyLane's Rot.";
    "gphase" (gamma) 0 Body::Rotations(&[phase(0, 1.0)]), "The global phase exp(i gamma).";
    "cx" () 1 PAULI_X, "Controlled X, or CNOT.";
    "cy" () 1 PAULI_Y, "Controlled Y.";
    "cz" () 1 PAULI_Z, "Controlled Z.";
    "ch" () 1 H, "Controlled H.";
    "csx" () 1 SX, "Controlled SX.";
    "crx" (theta) 1 RX, "Controlled RX.";
    "cry" (theta) 1 RY, "Controlled RY.";
    "crz" (theta) 1 RZ, "Controlled RZ.";
    "cp" (lam) 1 P, "Controlled P.";
    "cu" (theta, phi, lam, gamma) 1 PHASED_U, "Controlled exp(i gamma) U(theta, phi, lam).";
    "swap" () 0 Body::Swap, "Exchanges two qubits.";
    "rxx" (theta) 0 Body::Rotations(&[rotation(&[X, X], 0)]), "exp(-i theta XX / 2).";
    "ryy" (theta) 0 Body::Rotations(&[rotation(&[Y, Y], 0)]), "exp(-i theta YY / 2).";
    "rzz" (theta) 0 Body::Rotations(&[rotation(&[Z, Z], 0)]), "exp(-i theta ZZ / 2).";
    "rzx" (theta) 0 Body::Rotations(&[rotation(&[Z, X], 0)]), "exp(-i theta ZX / 2).";
    "ccx" () 2 PAULI_X, "X with two controls, the Toffoli gate.";
    "ccz" () 2 PAULI_Z, "Z with two controls.";
    "cswap" () 1 Body::Swap, "Controlled SWAP, the Fredkin gate.";
};
