//! The built-in gates: those of `qelib1.inc` and `stdgates.inc` with Qiskit's matrices, and those of Braket.

use super::Version;
use crate::circuit::{Standard, TABLE};

/// The gates of `qelib1.inc` that the gate table lacks, one on each line.
pub const QELIB_DEFINITIONS: &str = "\
u0(t) a { }
cu3(theta, phi, lam) a, b { cu(theta, phi, lam, 0) a, b; }
c3x a, b, c, d { ctrl(3) @ x a, b, c, d; }
c4x a, b, c, d, e { ctrl(4) @ x a, b, c, d, e; }
c3sqrtx a, b, c, d { ctrl(3) @ sx a, b, c, d; }
rccx a, b, c { ctrl @ negctrl @ z a, b, c; ctrl(2) @ y a, b, c; }
rc3x a, b, c, d { ctrl(2) @ negctrl @ z a, b, c, d; ctrl(3) @ y a, b, c, d; cp(pi / 2) a, b; }";

/// Braket's gates that are not in the gate table under any name, one on each line.
pub const BRAKET_DEFINITIONS: &str = "\
cphaseshift00(t) a, b { x b; negctrl @ p(t) a, b; x b; }
cphaseshift01(t) a, b { negctrl @ p(t) a, b; }
cphaseshift10(t) a, b { negctrl @ p(t) b, a; }
xy(t) a, b { rxx(-t / 2) a, b; ryy(-t / 2) a, b; }
pswap(t) a, b { swap a, b; rzz(t) a, b; gphase(t / 2); }
iswap a, b { swap a, b; s a; s b; cz a, b; }
ecr a, b { rzx(pi / 2) a, b; x a; }
prx(theta, phi) a { u(theta, phi - pi / 2, pi / 2 - phi) a; }
gpi(phi) a { x a; rz(2 * phi) a; }
gpi2(phi) a { prx(pi / 2, phi) a; }
ms(phi0, phi1, theta) a, b { rz(-phi0) a; rz(-phi1) b; rxx(theta) a, b; rz(phi0) a; rz(phi1) b; }";

/// The line of `definitions` that defines `name`.
pub fn find_definition(definitions: &'static str, name: &str) -> Option<&'static str> {
    definitions.lines().find(|line| line.split(['(', ' ']).next() == Some(name))
}

/// The gate of the table that `name` refers to in the standard libraries.
pub fn find_standard_gate(name: &str) -> Option<&'static Standard> {
    let name = match name {
        "U" => "u",
        "CX" => "cx",
        "phase" => "p",
        "cphase" | "cu1" => "cp",
        // No library defines it, and other software uses the name for other matrices.
        "rot" => return None,
        name => name,
    };
    TABLE.iter().find(|gate| gate.name == name)
}

/// The gate of the table that `name` refers to only in Braket.
pub fn find_braket_gate(name: &str) -> Option<&'static Standard> {
    find_standard_gate(match name {
        "i" => "id",
        "si" => "sdg",
        "ti" => "tdg",
        "v" => "sx",
        "vi" => "sxdg",
        "phaseshift" => "p",
        "cnot" => "cx",
        "cv" => "csx",
        "cphaseshift" => "cp",
        "xx" => "rxx",
        "yy" => "ryy",
        "zz" => "rzz",
        "ccnot" => "ccx",
        _ => return None,
    })
}

/// The name of a gate of the table in the standard library of `version`, if that library has the gate.
pub fn get_library_name(version: Version, name: &'static str) -> Option<&'static str> {
    match (name, version) {
        ("id" | "x" | "y" | "z" | "h" | "s" | "sdg" | "t" | "tdg" | "rx" | "ry" | "rz" | "u1" | "u2", _)
        | ("cx" | "cy" | "cz" | "ch" | "crz" | "ccx", _)
        | ("p" | "sx" | "crx" | "cry" | "cp" | "cu" | "swap" | "cswap" | "gphase", Version::Three) => {
            Some(name)
        }
        ("u" | "u3", _) => Some("u3"),
        ("p", Version::Two) => Some("u1"),
        ("cp", Version::Two) => Some("cu1"),
        _ => None,
    }
}
