//! The target metadata of a classifier.

use ndarray::Array2;

use crate::estimator::softmax::best_classes;
use crate::persistence::{Reader, Writer};
use crate::{Error, Label, Labels, Result, Target};

/// The name of a target, and its two or more classes.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Classes {
    target: String,
    labels: Vec<Label>,
}

impl Classes {
    pub fn from_labels(labels: &Labels) -> Self {
        Self { target: labels.name().into(), labels: labels.classes().into() }
    }

    pub fn labels(&self) -> &[Label] {
        &self.labels
    }

    pub fn count(&self) -> usize {
        self.labels.len()
    }

    /// Converts class indices to labels.
    pub fn decode(&self, codes: Vec<usize>) -> Result<Target> {
        Labels::from_codes(&self.target, self.labels.clone(), codes).map(Into::into)
    }

    /// Selects the first class with the highest score in each row.
    pub fn select_best(&self, scores: &Array2<f64>) -> Result<Target> {
        self.decode(best_classes(scores))
    }

    pub fn write(&self, file: &mut Writer) -> Result<()> {
        file.write_field("target", &self.target)?;
        file.write_field("classes", &self.labels)
    }

    pub fn read(file: &Reader<'_>) -> Result<Self> {
        let classes = Self { target: file.read_field("target")?, labels: file.read_field("classes")? };
        if classes.count() < 2 {
            return Err(Error::model_file("it has fewer than two classes"));
        }
        Ok(classes)
    }
}
