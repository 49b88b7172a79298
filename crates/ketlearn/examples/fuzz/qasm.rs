//! Token-level and statement-level mutations of OpenQASM.

use std::path::PathBuf;

use ketlearn::Options;
use ketlearn::sim::Error;
use ketlearn::sim::qasm::{self, Version};
use ketlearn::sim::support::random::Stream;
use rand::RngExt;

use crate::{Target, choose, read_files, run_with_timeout};

/// Seeds that use all of the grammar.
const SEEDS: [&str; 6] = [
    r#"OPENQASM 2.0; include "qelib1.inc"; qreg q[3]; qreg r[3]; creg c[3]; opaque o(t) a;
    gate g(s, t) a, b { u3(s ^ 2, -t / 2, ln(2)) a; CX a, b; barrier a; } gate f a, b, d { g(pi, 1e-3) a, b; rccx a, b, d; }
    h q; cx q, r; f q[0], q[1], r[2]; measure q -> c; if (c == 5) g(1, 2) r[0], r[1]; reset q[0];"#,
    r#"OPENQASM 3.0; include "stdgates.inc"; input float[64] x; const int n = 4; float y = x * x + 1; qubit[n] q;
    qubit a; bit[n] c; let both = q[0:1] ++ a; gate g(t) u, v { for int k in [0:2] { crz(t ** k) u, v; } gphase(t); }
    for uint i in [0:2:n - 1] { if (i % 2 == 0) { rx(sin(y) / 2) q[i]; } else ry(i) q[-1]; } h q[{0, 2}];
    ctrl(2) @ negctrl @ inv @ pow(3) @ g(x) q[0], q[1], q[2], q[3], a; pow(0.5) @ x both; c[0:1] = measure q[2:];
    if (c[0] && !c[1] || c == "0110") { x a; } else { if (c != 0x3) z a; } bit b = measure a; /* end */"#,
    "bit[2] c; rz(π / 2) $0; delay[100ns] $1; box { sx $1; }\n#pragma x\n c[0] = measure $1; if (c[0] == true) cz $0, $1;",
    r#"qubit[3] q; bit[3] c = "010"; angle[4] a = -pi / 2; uint[4] n = 9; input angle[8] t; output int[4] k;
    def f(qubit[2] r, int j) -> bit { h r[j]; if (j > 0) return measure r[0]; return 1; } c[0] = f(q[0:1], 1);
    a[0] = measure q[1]; rz(a / 2 + t) q[2]; if (bool(n[3]) && int[3](c) < 2) { reset q[0]; c[2] = measure q[1]; k += 1; }
    switch (c ^ rotl(c, 1) & ~n[0:2]) { case 0, 1 { x q[popcount(c) % 3]; } default { n <<= 1; } } measure q[2];"#,
    "qubit[2] q; bit[2] c; array[float[32], 2, 2] m = {{1, 2.5}, {floor(-0.5), mod(7, 2)}}; complex z = exp(1 + 2im);
    def s(mutable array[float[32], #dim = 1] v) { v[sizeof(v) - 1] *= 2; } s(m[0]); duration d = 2 * 5ns; int i;
    while (i < 3) { i += 1; c[0] = measure q[0]; if (c[0]) continue; if (i == 2) break; ry(m[0, 1] * real(z)) q; }
    gate g a, b { U(pi, 0, pi) a; gphase(-pi / 2); cx a, b; } pow(d / 20ns) @ g q[0], q[1]; if (c == 3) end; c = c[1] ++ c[0];",
    "qubit[2] q; cnot q[0], q[1]; ctrl @ U(1, 2, 1.0 / 2) q[0], q[1]; ms(1, 2, 3) q[0], q[1];
    #pragma braket unitary([[0, 1.0im], [-1.0im, 0]]) q[0]
    #pragma braket noise pauli_channel(0.1, 0.2, 0.3) q[1]
    #pragma braket noise kraus([[0.6, 0], [0, 0.6]], [[0, 0.8], [0.8, 0]]) q[0]
    #pragma braket verbatim
    box { prx(1, 2) q[0]; }
    #pragma braket result probability all",
];

const WORDS: &str = "( ) [ ] { } ; , : @ = == != -> ++ ** ^ - ! && || % / * . \" /* // $7 π 0 1 2 -1 63 64 65 4096 4097 \
    65536 999999 4294967296 9223372036854775807 18446744073709551616 0.5 1e308 1e999 1e-320 0x 0b11 gate if else for in \
    int let qubit bit qreg creg measure reset input const ctrl negctrl inv pow gphase include opaque U cx swap q c x i \
    def return while break continue end switch case default array uint angle float bool complex output ~ & | << >> < += \
    127 128 170141183460469231731687303715884105727 1im 1dt sizeof rotr popcount n a m t";

/// What a statement may be wrapped in.
const WRAPPERS: [(&str, &str); 11] = [
    ("for int i in [0:999] {", "}"),
    ("for int j in [9:-1:0] ", ""),
    ("if (c != 1) {", "} else { }"),
    ("if (c[0] || c[1]) ", ""),
    ("while (c[0]) {", "}"),
    ("switch (c) { case 1 {", "} }"),
    ("def w(qubit[2] q) {", "} w(q[0:1]);"),
    ("pow(100) @ ", ""),
    ("inv @ ", ""),
    ("pow(0.3) @ ", ""),
    ("gate w a, b {", "}"),
];

/// The seeds in this file, and those in an optional directory.
pub struct Texts(pub Option<PathBuf>);

fn split_tokens(text: &str) -> Vec<&str> {
    let is_sign = |c: char| !c.is_alphanumeric() && c != '.';
    let tokens = text.split_inclusive(is_sign).flat_map(|token| {
        let word = token.trim_end_matches(is_sign);
        [word, &token[word.len()..]]
    });
    tokens.filter(|token| !token.is_empty()).collect()
}

impl Target for Texts {
    fn seeds(&self) -> Vec<Vec<u8>> {
        let mut external = self.0.as_deref().map_or_else(Vec::new, |directory| read_files(directory, "qasm"));
        external.retain(|text| text.len() < 4096);
        let built_in =
            SEEDS.iter().cycle().take(SEEDS.len().max(external.len())).map(|text| text.as_bytes().to_vec());
        built_in.chain(external).collect()
    }

    fn mutate(&self, rng: &mut Stream, input: &[u8], other: &[u8]) -> Option<Vec<u8>> {
        let (text, other) = (str::from_utf8(input).ok()?, str::from_utf8(other).ok()?);
        let by_words = rng.random_bool(0.6);
        let split =
            |text| if by_words { split_tokens(text) } else { str::split_inclusive(text, ';').collect() };
        let (mut parts, donor_parts) = (split(text), split(other));
        if parts.is_empty() || donor_parts.is_empty() {
            return None;
        }
        let mut index = rng.random_range(0..parts.len());
        let (word, (open, close)) =
            (*choose(rng, &Vec::from_iter(WORDS.split(' '))), *choose(rng, &WRAPPERS));
        let repeat_count = *choose(rng, &[1, 1, 1, 1, 2, 3, 70, 1000]);
        let new = match (rng.random_range(0..6), by_words) {
            (0, _) => String::new(),
            (1, _) => parts[index].repeat(repeat_count + 1),
            (2, _) => choose(rng, &donor_parts).to_string(),
            (3, true) => format!("{}{}{}", "(".repeat(repeat_count), parts[index], ")".repeat(repeat_count)),
            (4, true) => {
                let is_number = |&index: &usize| parts[index].starts_with(|c: char| c.is_ascii_digit());
                index = (index..parts.len()).find(is_number)?;
                let numbers = WORDS.split(' ').filter(|word| word.parse::<f64>().is_ok());
                choose(rng, &Vec::from_iter(numbers)).to_string()
            }
            (_, true) => word.into(),
            (3, false) => format!("{}{}", parts[index], choose(rng, &donor_parts)),
            (_, false) => {
                format!(" {}{}{}", open.repeat(repeat_count), parts[index], close.repeat(repeat_count))
            }
        };
        parts[index] = &new;
        Some(parts.concat().into_bytes()).filter(|text| text.len() < 1 << 18)
    }

    fn accepts(&self, input: &[u8]) -> bool {
        let circuit = match qasm::parse_bytes(input) {
            Ok(source) => source.circuit,
            Err(Error::Qasm { line, .. }) => {
                assert!(line <= 1 + input.iter().filter(|&&byte| byte == b'\n').count());
                return false;
            }
            Err(error) => panic!("an error without a location: {error}"),
        };
        if circuit.instructions().len() > 2000 || circuit.n_qubits() > 12 {
            return true;
        }
        run_with_timeout(|| {
            for text in
                [Version::Two, Version::Three].into_iter().flat_map(|version| circuit.to_qasm(version))
            {
                match qasm::parse(&text) {
                    Ok(reparsed) => assert_eq!(reparsed.circuit.n_inputs(), circuit.n_inputs()),
                    Err(Error::Interrupted) => {}
                    Err(error) => {
                        assert!(error.to_string().contains("nest"), "exported text is rejected: {error}")
                    }
                }
            }
            // Each mid-circuit measurement can double the state.
            let is_small = circuit.n_qubits() + circuit.n_bits() <= 10;
            if let Some(bound) = circuit.bind(&vec![0.3; circuit.n_inputs()], &[]).ok().filter(|_| is_small) {
                let _ = bound.sample(10, 0, &Options::default());
            }
        });
        true
    }
}
