//! The random forest baseline (Breiman, 2001), from smartcore.

use ndarray::Array2;
use smartcore::ensemble::max_features::MaxFeatures;
use smartcore::ensemble::random_forest_classifier::{
    RandomForestClassifier, RandomForestClassifierParameters,
};
use smartcore::ensemble::random_forest_regressor::{RandomForestRegressor, RandomForestRegressorParameters};
use smartcore::error::Failed;
use smartcore::linalg::basic::matrix::DenseMatrix;

use crate::data::preprocessing::{Preprocessor, Scale};
use crate::{Dataset, Error, Labels, RegressionTargets, Result, Table, Target};

const TREE_COUNT: u16 = 100;

/// The settings of a random forest.
pub struct Forest {
    /// Each split chooses among the number of features to this power.
    pub feature_exponent: f64,
    pub min_leaf_rows: usize,
    pub seed: u64,
}

impl Forest {
    /// Trains on `train`, and predicts each row of `table`.
    pub fn fit_predict(&self, train: &Dataset, table: &Table) -> Result<Target> {
        let (preprocessor, features) =
            Preprocessor::fit_supervised(&train.table, &train.target, Scale::Auto, None)?;
        let m = MaxFeatures::Count((features.ncols() as f64).powf(self.feature_exponent).round() as usize);
        let (x, queries) = (to_dense(&features)?, to_dense(&preprocessor.transform(table)?)?);
        let (min_samples_leaf, seed) = (self.min_leaf_rows, Some(self.seed));
        Ok(match &train.target {
            Target::Classes(labels) => {
                let parameters = RandomForestClassifierParameters {
                    n_trees: TREE_COUNT,
                    m,
                    min_samples_leaf,
                    seed,
                    ..Default::default()
                };
                let forest = RandomForestClassifier::fit(&x, &labels.codes().to_vec(), parameters);
                let codes = forest.and_then(|forest| forest.predict(&queries)).map_err(convert_error)?;
                Labels::from_codes(labels.name(), labels.classes().into(), codes)?.into()
            }
            Target::Numbers(numbers) => {
                let n_trees = TREE_COUNT.into();
                let parameters = RandomForestRegressorParameters {
                    n_trees,
                    m,
                    min_samples_leaf,
                    seed,
                    ..Default::default()
                };
                let forest = RandomForestRegressor::fit(&x, &numbers.values().to_vec(), parameters);
                let values = forest.and_then(|forest| forest.predict(&queries)).map_err(convert_error)?;
                RegressionTargets::new(numbers.name(), values)?.into()
            }
        })
    }
}

fn to_dense(features: &Array2<f64>) -> Result<DenseMatrix<f64>> {
    let columns = features.t().iter().copied().collect();
    DenseMatrix::new(features.nrows(), features.ncols(), columns, true).map_err(convert_error)
}

fn convert_error(error: Failed) -> Error {
    Error::data("the random forest", error)
}
