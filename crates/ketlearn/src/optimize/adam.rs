//! The Adam optimizer (Kingma and Ba, 2015).

use crate::persistence::{Reader, Writer};
use crate::{Error, Result};

const MEAN_DECAY: f64 = 0.9;
/// Lower than the paper's 0.999, whose averaging window is longer than a fit of a few hundred steps.
const SQUARE_DECAY: f64 = 0.99;
const EPSILON: f64 = 1e-8;

/// Exponential moving averages of each parameter's gradient and squared gradient.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Adam {
    moments: Vec<[f64; 2]>,
    /// The two decay rates, raised to the number of steps taken.
    decay_powers: [f64; 2],
}

impl Adam {
    pub fn new(parameter_count: usize) -> Self {
        Self { moments: vec![[0.0; 2]; parameter_count], decay_powers: [1.0; 2] }
    }

    pub fn write(&self, file: &mut Writer) {
        file.write_tensor("adam.moments", &[self.moments.len(), 2], self.moments.as_flattened());
        file.write_tensor("adam.decayed", &[2], &self.decay_powers);
    }

    pub fn read(file: &Reader<'_>, parameter_count: usize) -> Result<Self> {
        let moments: Vec<[f64; 2]> =
            file.read_tensor("adam.moments", &[parameter_count, 2])?.as_chunks().0.into();
        let decay_powers = file.read_tensor("adam.decayed", &[2])?;
        if moments.iter().any(|moment| moment[1] < 0.0)
            || decay_powers.iter().any(|x| !(0.0..=1.0).contains(x))
        {
            return Err(Error::model_file(
                "adam.moments has a negative second moment, or adam.decayed is outside [0, 1]",
            ));
        }
        Ok(Self { moments, decay_powers: [decay_powers[0], decay_powers[1]] })
    }

    pub fn step(&mut self, parameters: &mut [f64], gradient: &[f64], learning_rate: f64) {
        self.decay_powers = [self.decay_powers[0] * MEAN_DECAY, self.decay_powers[1] * SQUARE_DECAY];
        let [mean_bias, square_bias] = self.decay_powers.map(|decay_powers| 1.0 - decay_powers);
        for ((parameter, derivative), [mean, square]) in
            parameters.iter_mut().zip(gradient).zip(&mut self.moments)
        {
            *mean += (1.0 - MEAN_DECAY) * (derivative - *mean);
            *square += (1.0 - SQUARE_DECAY) * (derivative * derivative - *square);
            *parameter -= learning_rate * (*mean / mean_bias) / ((*square / square_bias).sqrt() + EPSILON);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constant_gradient_updates_by_learning_rate_at_any_magnitude() {
        let (mut adam, mut parameters) = (Adam::new(2), [0.0, 0.0]);
        for _ in 0..3 {
            adam.step(&mut parameters, &[1000.0, -0.1], 0.5);
        }
        assert!((parameters[0] + 1.5).abs() < 1e-6 && (parameters[1] - 1.5).abs() < 1e-6);
    }
}
