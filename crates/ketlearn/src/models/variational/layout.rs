//! The circuit of a model, and the offsets of its arrays in the parameter vector.

use std::f64::consts::PI;
use std::ops::Range;

use ndarray::{ArrayView2, ArrayViewD, ArrayViewMut1, aview1};
use rand::RngExt;
use rand_distr::StandardNormal;

use super::architecture::remove_entangling_gates;
use super::loss::FIXED_HEAD;
use super::{Architecture, VariationalParams};
use crate::persistence::Reader;
use crate::{Circuit, Expr, Result, random};

/// A circuit, and the sizes of the linear maps around it.
pub(super) struct Layout {
    pub circuit: Circuit,
    pub outputs: usize,
    pub features: usize,
    /// The qubits whose `Z` the head reads. With `is_classical`, it reads the features instead.
    pub readout: Vec<usize>,
    pub is_classical: bool,
    /// Whether the head is the constant [`FIXED_HEAD`], and has no parameters.
    pub has_fixed_head: bool,
    /// The number of encoder outputs, or 0 if there is no encoder.
    angles: usize,
    /// The bound on the absolute value of the initial angles.
    max_initial_angle: f64,
}

/// The arrays of a model. Optimizers use them as one vector, in this order and each row-major.
pub(super) struct ParameterViews<'a> {
    pub encoder: ArrayView2<'a, f64>,
    pub encoder_bias: &'a [f64],
    pub circuit: &'a [f64],
    pub head: ArrayView2<'a, f64>,
    pub head_bias: &'a [f64],
}

impl Layout {
    /// Creates the layout for rows with `feature_count` features and optional states of `state_qubits` qubits.
    pub fn new(
        params: &VariationalParams,
        feature_count: usize,
        state_qubits: Option<usize>,
        output_count: usize,
    ) -> Result<Self> {
        let (architecture, layers) = (&params.architecture, params.n_layers);
        let circuit = match state_qubits {
            Some(qubits) => {
                params.check_states(qubits)?;
                architecture.build_circuit_for_states(feature_count, qubits, layers)?
            }
            None => architecture.build_circuit(
                feature_count,
                params.choose_qubit_count(feature_count, output_count),
                layers,
            )?,
        };
        Ok(Self {
            readout: architecture.list_readout_qubits(circuit.n_qubits(), output_count),
            has_fixed_head: architecture.has_fixed_head(output_count),
            is_classical: matches!(architecture, Architecture::Linear),
            angles: if architecture.has_encoder() { circuit.n_inputs() } else { 0 },
            circuit: if params.entangle { circuit } else { remove_entangling_gates(&circuit)? },
            // A large bias would initialize the dressed circuit's tanh in saturation.
            max_initial_angle: if matches!(architecture, Architecture::Dressed) { 0.1 } else { PI },
            features: feature_count,
            outputs: output_count,
        })
    }

    /// The number of inputs of the head.
    fn head_input_count(&self) -> usize {
        if self.is_classical { self.features } else { self.readout.len() }
    }

    fn trained_output_count(&self) -> usize {
        if self.has_fixed_head { 0 } else { self.outputs }
    }

    pub fn has_encoder(&self) -> bool {
        self.angles > 0
    }

    /// The name in a model file and the shape of each of the [`ParameterViews`].
    fn list_tensors(&self) -> [(&'static str, Vec<usize>); 5] {
        [
            ("encoder.weight", vec![self.features, self.angles]),
            ("encoder.bias", vec![self.angles]),
            ("circuit.weight", vec![self.circuit.n_weights()]),
            ("head.weight", vec![self.head_input_count(), self.trained_output_count()]),
            ("head.bias", vec![self.trained_output_count()]),
        ]
    }

    /// The range of each of the [`ParameterViews`] in the parameter vector.
    fn compute_ranges(&self) -> [Range<usize>; 5] {
        let (&Self { features, angles, ref circuit, .. }, outputs) = (self, self.trained_output_count());
        let mut end = 0;
        [features * angles, angles, circuit.n_weights(), self.head_input_count() * outputs, outputs].map(
            |size| {
                end += size;
                end - size..end
            },
        )
    }

    /// The range of the row-independent angles: the encoder's bias and the circuit's weights.
    pub fn angle_range(&self) -> Range<usize> {
        let [_, bias, circuit, ..] = self.compute_ranges();
        bias.start..circuit.end
    }

    pub fn n_parameters(&self) -> usize {
        self.compute_ranges()[4].end
    }

    pub fn split_parameters<'a>(&self, parameters: &'a [f64]) -> ParameterViews<'a> {
        let [encoder, encoder_bias, circuit, head, head_bias] =
            self.compute_ranges().map(|range| &parameters[range]);
        let [head, head_bias] =
            if self.has_fixed_head { [&FIXED_HEAD[0][..], &FIXED_HEAD[1]] } else { [head, head_bias] };
        let matrix = |shape, values| ArrayView2::from_shape(shape, values).expect("the range has this size");
        ParameterViews {
            encoder: matrix((self.features, self.angles), encoder),
            encoder_bias,
            circuit,
            head: matrix((self.head_input_count(), self.outputs), head),
            head_bias,
        }
    }

    /// Draws the initial parameters. The circuit's angles are random, and depend weakly on the features.
    pub fn draw_initial_parameters(&self, seed: u64) -> Vec<f64> {
        let mut stream = random::stream(seed, "variational weights", 0, 0);
        let mut parameters = vec![0.0; self.n_parameters()];
        let [encoder, encoder_bias, circuit, head, _] = self.compute_ranges();
        for (range, deviation) in [
            (encoder, 0.5 / (self.features as f64).sqrt()),
            (head, if self.is_classical { 0.0 } else { 0.1 }),
        ] {
            parameters[range].fill_with(|| deviation * stream.sample::<f64, _>(StandardNormal));
        }
        for range in [encoder_bias, circuit] {
            parameters[range]
                .fill_with(|| stream.random_range(-self.max_initial_angle..self.max_initial_angle));
        }
        parameters
    }

    /// Draws initial parameters with larger encoder weights, which can fit a nonlinear boundary in few features.
    pub fn draw_high_frequency_start(&self, seed: u64) -> Vec<f64> {
        let mut parameters = self.draw_initial_parameters(seed);
        parameters[self.compute_ranges()[0].clone()].iter_mut().for_each(|weight| *weight *= 4.0);
        parameters
    }

    /// Returns `penalty` times the squared norms of the linear maps, and adds its gradient to `gradient`.
    pub fn apply_penalty(&self, penalty: f64, parameters: &[f64], mut gradient: Option<&mut [f64]>) -> f64 {
        let [encoder, _, _, head, _] = self.compute_ranges();
        let term = |range: Range<usize>| {
            let weights = aview1(&parameters[range.clone()]);
            if let Some(gradient) = &mut gradient {
                ArrayViewMut1::from(&mut gradient[range]).scaled_add(2.0 * penalty, &weights);
            }
            penalty * weights.dot(&weights)
        };
        [encoder, head].map(term).iter().sum()
    }

    /// Builds the circuit with its weights bound to those in `parameters`.
    pub fn bind_weights(&self, parameters: &[f64]) -> Result<Circuit> {
        let weights: Vec<Expr> =
            self.split_parameters(parameters).circuit.iter().map(|&weight| weight.into()).collect();
        let mut circuit = Circuit::new(self.circuit.n_qubits())?;
        let inputs = circuit.inputs(self.circuit.n_inputs())?;
        circuit.compose(&self.circuit, &Vec::from_iter(0..self.circuit.n_qubits()), &inputs, &weights)?;
        Ok(circuit)
    }

    /// Builds the circuit whose weights are the [`angle_range`](Self::angle_range). Its inputs exclude the bias.
    pub fn build_angle_circuit(&self) -> Result<Circuit> {
        let mut circuit = Circuit::new(self.circuit.n_qubits())?;
        let mut inputs = circuit.inputs(self.circuit.n_inputs())?;
        let weights = match self.angle_range().len() {
            0 => Vec::new(),
            count => circuit.weights("angles", &[count])?,
        };
        let (bias, circuit_weights) = weights.split_at(self.angles);
        inputs.iter_mut().zip(bias).for_each(|(input, bias)| *input = &*input + bias);
        circuit.compose(
            &self.circuit,
            &Vec::from_iter(0..self.circuit.n_qubits()),
            &inputs,
            circuit_weights,
        )?;
        Ok(circuit)
    }

    /// Counts the circuit runs that a device needs for one row's values and their gradient.
    pub fn count_runs_per_gradient(&self) -> Result<u64> {
        Ok(1 + self.build_angle_circuit()?.shift_runs()? as u64)
    }

    /// Returns the name and a view of each non-empty array.
    pub fn view_arrays<'a>(&self, parameters: &'a [f64]) -> Vec<(&'static str, ArrayViewD<'a, f64>)> {
        let array = |((name, shape), range): ((_, Vec<usize>), Range<usize>)| {
            (name, ArrayViewD::from_shape(shape, &parameters[range]).expect("the range has this size"))
        };
        self.list_tensors()
            .into_iter()
            .zip(self.compute_ranges())
            .filter(|(_, range)| !range.is_empty())
            .map(array)
            .collect()
    }

    pub fn read(&self, file: &Reader<'_>) -> Result<Vec<f64>> {
        let stored = self.list_tensors().into_iter().filter(|(_, shape)| !shape.contains(&0));
        Ok(stored.map(|(name, shape)| file.read_tensor(name, &shape)).collect::<Result<Vec<_>>>()?.concat())
    }
}
