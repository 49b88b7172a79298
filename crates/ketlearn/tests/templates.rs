//! The parts of the templates that only Rust exposes. The Python tests compare their gates with other libraries'.

use ketlearn::ndarray::array;
use ketlearn::templates::{Ansatz, Encoding};
use ketlearn::{Batch, Options, Readout};

#[test]
fn names_parse_and_are_the_stored_form() {
    for encoding in Encoding::ALL {
        assert_eq!(encoding.name().parse(), Ok(encoding));
        assert_eq!(serde_json::to_value(encoding).unwrap(), encoding.name());
    }
    for ansatz in Ansatz::ALL {
        assert_eq!(ansatz.name().parse(), Ok(ansatz));
        assert_eq!(serde_json::to_value(ansatz).unwrap(), ansatz.name());
    }
}

#[test]
fn encoding_builds_a_complete_circuit() {
    // With two repeats, one feature gives H RZ(t) H followed by a phase.
    let cosine = |angle: f64| (angle / 2.0).cos().powi(2);
    let cases = [
        (Encoding::Angle, 2, cosine(1.4)),
        (Encoding::Amplitude, 1, 1.0),
        (Encoding::Iqp, 2, cosine(0.7)),
        (Encoding::Zz, 2, cosine(1.4)),
    ];
    for (encoding, repeats, expected) in cases {
        let circuit = encoding.circuit(1, repeats).unwrap();
        let program = circuit.compile(Readout::Probabilities(vec![0]), &Options::default()).unwrap();
        let actual = program.run(&Batch::new(array![[0.7]].view(), &[])).unwrap().into_real().unwrap();
        assert!((actual[[0, 0]] - expected).abs() < 1e-12, "{encoding}");
        assert!(encoding.circuit(0, 1).is_err() && encoding.circuit(2, 0).is_err());
    }
    assert_eq!([1, 2, 3, 4, 5].map(|features| Encoding::Amplitude.qubits(features)), [1, 1, 2, 2, 3]);
    assert!(Encoding::Amplitude.circuit(4, 2).is_err());
}
