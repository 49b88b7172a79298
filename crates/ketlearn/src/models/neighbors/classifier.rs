//! Classification by a majority vote of a row's neighbors.

use ndarray::Array2;

use super::{NeighborSearch, NeighborsParams};
use crate::estimator::classes::Classes;
use crate::estimator::delegate_fitted;
use crate::persistence::{Persist, Reader, Writer};
use crate::prelude::*;
use crate::{Label, Result};

/// A fitted nearest-neighbor classifier. It stores its training rows.
#[derive(Debug, Clone, PartialEq)]
pub struct QuantumKNeighborsClassifier {
    search: NeighborSearch,
    classes: Classes,
}

impl QuantumKNeighborsClassifier {
    /// The search for neighbors.
    pub fn search(&self) -> &NeighborSearch {
        &self.search
    }
}

delegate_fitted!(QuantumKNeighborsClassifier, search: NeighborSearch);

impl Fit for QuantumKNeighborsClassifier {
    fn fit_checked(
        params: &NeighborsParams,
        dataset: &Dataset,
        context: &mut FitContext<'_>,
    ) -> Result<Self> {
        let search = NeighborSearch::fit(params, dataset, context.thread_count())?;
        Ok(Self { search, classes: Classes::from_labels(dataset.target.labels()?) })
    }
}

impl Supervised for QuantumKNeighborsClassifier {
    fn list_defaults() -> Vec<(&'static str, NeighborsParams)> {
        vec![("QuantumKNeighborsClassifier", NeighborsParams::default())]
    }
}

impl PredictProba for QuantumKNeighborsClassifier {
    /// The probability of a class is its fraction of the row's neighbors.
    fn predict_proba(&self, table: &Table, context: &ExecutionContext) -> Result<Array2<f64>> {
        let indices = self.search.find_neighbors(table, context)?.indices;
        let mut votes = Array2::<f64>::zeros((indices.nrows(), self.classes.count()));
        for ((row, _), &index) in indices.indexed_iter() {
            votes[[row, self.search.candidate_set.code(index)]] += 1.0;
        }
        Ok(votes / indices.ncols() as f64)
    }
}

impl Predict for QuantumKNeighborsClassifier {
    fn predict(&self, table: &Table, context: &ExecutionContext) -> Result<Target> {
        self.classes.select_best(&self.predict_proba(table, context)?)
    }

    fn classes(&self) -> Option<&[Label]> {
        Some(self.classes.labels())
    }
}

impl Persist for QuantumKNeighborsClassifier {
    fn write(&self, file: &mut Writer) -> Result<()> {
        self.classes.write(file)?;
        self.search.write(file)
    }

    fn read(file: &Reader<'_>) -> Result<Self> {
        let classes = Classes::read(file)?;
        Ok(Self { search: NeighborSearch::read(file, classes.count())?, classes })
    }
}
