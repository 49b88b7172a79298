//! The least-squares support vector machine of Rebentrost, Mohseni and Lloyd (2014).

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};
use serde::{Deserialize, Serialize};

use super::svm_training::{self, Training};
use crate::algorithms::linear_systems::hhl::check_precision;
use crate::data::preprocessing::{Preprocessor, Reduce, Scale};
use crate::data::row_seeds::hash_row;
use crate::estimator::classes::Classes;
use crate::persistence::{Persist, Reader, Writer};
use crate::prelude::*;
use crate::primitives::gate_counts::GateCounts;
use crate::primitives::{Overlap, Shots, check_count, check_gates, frequency};
use crate::threads;
use crate::{Cost, Error, Label, Method, ModelResources, Result, random};

/// The standard deviation of a decision value under the default shots. The classes' targets are -1 and 1.
const DECISION_ERROR: f64 = 0.01;

/// The principal components that [`Reduce::Pca`] keeps.
const COMPONENTS: usize = 32;

/// The kernel `(x·y / d + coef0)^degree`, for rows of `d` features.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Polynomial {
    /// From 1 to 10.
    pub degree: u32,
    /// At least 0. The paper has 0.
    pub coef0: f64,
}

/// The hyperparameters of a [`LeastSquaresQSVM`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct SvmParams {
    /// The kernel. `None` is the inner product.
    pub polynomial: Option<Polynomial>,
    /// The cost of a squared error, which the paper calls γ.
    #[serde(rename = "C")]
    pub c: f64,
    /// The relative error of HHL.
    pub precision: f64,
    /// The shots of each overlap test. [`Shots::Auto`] uses exact probabilities if it would need more than 2^53.
    pub shots: Shots,
    /// How numeric columns are scaled.
    pub scale: Scale,
    /// [`Reduce::Pca`] keeps 32 principal components. Otherwise all features are loaded.
    pub reduce: Reduce,
    /// Whether the circuits are run.
    pub method: Method,
    /// The seed of the shots.
    pub seed: u64,
}

impl Default for SvmParams {
    fn default() -> Self {
        let (polynomial, shots, scale, reduce, method, seed) = Default::default();
        Self { polynomial, c: 1.0, precision: 1e-3, shots, scale, reduce, method, seed }
    }
}

impl Params for SvmParams {
    fn check(&self) -> Result<()> {
        if !(1e-100..=1e100).contains(&self.c) {
            return Err(Error::invalid("C", "from 1e-100 to 1e100", self.c));
        }
        match self.polynomial {
            Some(Polynomial { degree, .. }) if !(1..=10).contains(&degree) => {
                Err(Error::invalid("degree", "from 1 to 10", degree))
            }
            Some(Polynomial { coef0, .. }) if !(0.0..=1e10).contains(&coef0) => {
                Err(Error::invalid("coef0", "from 0 to 1e10", coef0))
            }
            _ => check_precision(self.precision).and(self.shots.check()),
        }
    }
}

impl SvmParams {
    /// The kernel of two rows of `feature_count` features, from their inner product.
    pub(super) fn kernel(&self, product: f64, feature_count: usize) -> f64 {
        self.polynomial.map_or(product, |Polynomial { degree, coef0 }| {
            (product / feature_count as f64 + coef0).powi(degree as i32)
        })
    }

    /// The number of tensor factors of a row's feature vector, and the dimension of each.
    fn copies(&self, feature_count: usize) -> (u32, usize) {
        self.polynomial.map_or((1, feature_count), |kernel| (kernel.degree, feature_count + 1))
    }

    /// Maps a row to its feature vector, whose inner products are the kernel.
    fn map_features(&self, row: ArrayView1<'_, f64>) -> Vec<f64> {
        let Some(Polynomial { degree, coef0 }) = self.polynomial else { return row.to_vec() };
        let factor = Vec::from_iter(row.iter().map(|x| x / (row.len() as f64).sqrt()).chain([coef0.sqrt()]));
        (0..degree).fold(vec![1.0], |power, _| {
            power.iter().flat_map(|p| factor.iter().map(move |x| p * x)).collect()
        })
    }
}

/// A fitted classifier. With more than two classes, it has one binary machine per class (one-vs-rest).
#[derive(Debug, Clone, PartialEq)]
pub struct LeastSquaresQSVM {
    params: SvmParams,
    preprocessor: Preprocessor,
    classes: Classes,
    record: Record,
    rows: Array2<f64>,
    /// A column for each machine: its offset `b`, and then each row's `α`.
    coefficients: Array2<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Record {
    rows: usize,
    shots: Option<u64>,
    resources: ModelResources,
}

impl Fit for LeastSquaresQSVM {
    fn fit_checked(params: &SvmParams, dataset: &Dataset, context: &mut FitContext<'_>) -> Result<Self> {
        dataset.check_unweighted("LeastSquaresQSVM")?;
        let (table, labels) = (&*dataset.table, dataset.target.labels()?);
        let (preprocessor, rows) = Preprocessor::fit_supervised(
            table,
            &labels.clone().into(),
            params.scale,
            (params.reduce == Reduce::Pca).then_some(COMPONENTS),
        )?;
        labels.check_learnable()?;
        let (class_count, (count, features)) = (labels.classes().len(), rows.dim());
        let machines = count_machines(class_count);
        let sign = |row: usize, machine| {
            if labels.codes()[row] == class_count - machines + machine { 1.0 } else { -1.0 }
        };
        let Training { coefficients, cost } =
            svm_training::solve(params, rows.view(), machines, sign, context.threads)?;

        let (copy_count, dimension) = params.copies(features);
        let qubit_count =
            ((count + 1) as f64 * (dimension as f64).powi(copy_count as i32)).log2().ceil() as usize;
        let resources = ModelResources { fit: cost, prediction: cost };
        let record = Record { rows: count, shots: None, resources };
        let mut model = Self {
            params: params.clone(),
            preprocessor,
            classes: Classes::from_labels(labels),
            record,
            rows,
            coefficients,
        };
        // The error of one shot is at most the product of the two vectors' norms.
        let max_diagonal = model.compute_kernel_diagonal(model.rows.view()).fold(0.0, |a, &b| b.max(a));
        let variance =
            model.compute_norms().fold(0.0, |a, &b| b.max(a)).powi(2) * (count as f64 * max_diagonal + 1.0);
        let shots = params.shots.count(variance / DECISION_ERROR.powi(2));
        let total_shots = shots.map(|shots| shots.saturating_mul(machines as u64));
        model.record.shots = shots;
        model.record.resources.prediction = Cost {
            circuit: GateCounts::hadamard_test(qubit_count).to_resources(qubit_count + 1),
            circuit_runs: machines as u64,
            shots: total_shots,
            qram_queries: total_shots.unwrap_or(machines as u64).saturating_mul(2 * u64::from(copy_count)),
        };
        Ok(model)
    }
}

impl LeastSquaresQSVM {
    /// The kernel of each row with itself.
    fn compute_kernel_diagonal(&self, rows: ArrayView2<'_, f64>) -> Array1<f64> {
        rows.map_axis(Axis(1), |row| self.params.kernel(row.dot(&row), row.len()))
    }

    /// The norm of each machine's vector, before it is normalized to a state.
    fn compute_norms(&self) -> Array1<f64> {
        let squared = self.coefficients.mapv(|x| x * x);
        (self.compute_kernel_diagonal(self.rows.view()).dot(&squared.slice(s![1.., ..])) + squared.row(0))
            .mapv(f64::sqrt)
    }
}

impl DecisionFunction for LeastSquaresQSVM {
    /// Each machine's decision value for each row, as the overlap test estimates it.
    fn compute_scores(&self, table: &Table, context: &ExecutionContext) -> Result<Array2<f64>> {
        const ROWS_PER_TASK: usize = 64;
        let (params, x) = (&self.params, self.preprocessor.transform(table)?);
        let (alphas, norms) = (self.coefficients.slice(s![1.., ..]), self.compute_norms());
        let normal = params.polynomial.is_none().then(|| self.rows.t().dot(&alphas));
        let mut scores = Array2::zeros((x.nrows(), alphas.ncols()));
        let blocks = x
            .axis_chunks_iter(Axis(0), ROWS_PER_TASK)
            .zip(scores.axis_chunks_iter_mut(Axis(0), ROWS_PER_TASK));
        threads::map(context.thread_count(), blocks, |(x, mut scores)| {
            let kernels = || x.dot(&self.rows.t()).mapv_into(|product| params.kernel(product, x.ncols()));
            let sums = normal.as_ref().map_or_else(|| kernels().dot(&alphas), |normal| x.dot(normal));
            scores.assign(&(sums + self.coefficients.row(0)));
            for ((row, mut scores), square) in
                x.outer_iter().zip(scores.outer_iter_mut()).zip(self.compute_kernel_diagonal(x))
            {
                let mut rng = random::stream(params.seed, "overlap", 0, hash_row(row.iter().copied()));
                for (machine, score) in scores.iter_mut().enumerate() {
                    let product = norms[machine] * (self.rows.nrows() as f64 * square + 1.0).sqrt();
                    if !product.is_finite() {
                        return Err(Error::data("the table", "its kernel overflows; turn `scale` on"));
                    }
                    let p = match params.method {
                        Method::Emulate if self.record.shots.is_none() => continue,
                        Method::Emulate => 0.5 + 0.5 * *score / product,
                        Method::Circuit => self
                            .build_overlap_vectors(row, machine)
                            .and_then(|[u, z]| Overlap::Hadamard.run(&u, &z))?,
                    };
                    *score = (2.0 * frequency(p, self.record.shots, &mut rng) - 1.0) * product;
                }
            }
            Ok(())
        })?;
        Ok(scores)
    }
}

impl LeastSquaresQSVM {
    /// The vectors of a machine and of a row, whose inner product is the decision value.
    fn build_overlap_vectors(&self, row: ArrayView1<'_, f64>, machine: usize) -> Result<[Vec<f64>; 2]> {
        let (copy_count, dimension) = self.params.copies(row.len());
        check_gates(
            "the overlap test",
            (self.rows.nrows() + 1) as f64 * (dimension as f64).powi(copy_count as i32),
        )?;
        let (query, coefficients) = (self.params.map_features(row), self.coefficients.column(machine));
        let [mut u, mut z] =
            [coefficients[0], 1.0].map(|first| [vec![first], vec![0.0; query.len() - 1]].concat());
        for (row, alpha) in self.rows.outer_iter().zip(coefficients.iter().skip(1)) {
            u.extend(self.params.map_features(row).into_iter().map(|x| alpha * x));
            z.extend(&query);
        }
        Ok([u, z])
    }

    /// The overlap test of the first row of `table` against one machine. Qubit 0 is 0 with probability above 1/2 if
    /// the decision value is positive.
    pub fn overlap_circuit(&self, table: &Table, machine: usize) -> Result<crate::Circuit> {
        let (x, machines) = (self.preprocessor.transform(table)?, self.coefficients.ncols());
        crate::sim::Error::check_shape("the rows", &[1], &[x.nrows()])?;
        if machine >= machines {
            return Err(Error::invalid("machine", format!("below {machines}"), machine));
        }
        self.build_overlap_vectors(x.row(0), machine).and_then(|[u, z]| Overlap::Hadamard.circuit(&u, &z))
    }

    /// A column for each machine: its offset, and then the dual coefficient of each training row.
    pub fn coefficients(&self) -> ArrayView2<'_, f64> {
        self.coefficients.view()
    }
}

impl Supervised for LeastSquaresQSVM {
    fn list_defaults() -> Vec<(&'static str, SvmParams)> {
        vec![("LeastSquaresQSVM", SvmParams::default())]
    }
}

impl Predict for LeastSquaresQSVM {
    fn predict(&self, table: &Table, context: &ExecutionContext) -> Result<Target> {
        let scores = self.compute_scores(table, context)?;
        match scores.ncols() {
            1 => self.classes.decode(scores.iter().map(|&score| usize::from(score > 0.0)).collect()),
            _ => self.classes.select_best(&scores),
        }
    }

    /// With two classes, a positive score selects the second.
    fn classes(&self) -> Option<&[Label]> {
        Some(self.classes.labels())
    }
}

impl Persist for LeastSquaresQSVM {
    fn write(&self, file: &mut Writer) -> Result<()> {
        file.write_field("settings", &self.params)?;
        file.write_field("fit", &self.record)?;
        self.classes.write(file)?;
        file.write_tensor("rows", self.rows.shape(), &self.rows);
        file.write_tensor("coefficients", self.coefficients.shape(), &self.coefficients);
        self.preprocessor.write(file)
    }

    fn read(file: &Reader<'_>) -> Result<Self> {
        let (params, record): (SvmParams, Record) = (file.read_field("settings")?, file.read_field("fit")?);
        params.check().and(check_count("shots", record.shots)).map_err(Error::model_file)?;
        let (preprocessor, classes) = (Preprocessor::read(file)?, Classes::read(file)?);
        let rows = file.read_matrix("rows", [record.rows, preprocessor.width()])?;
        let coefficients =
            file.read_matrix("coefficients", [rows.nrows() + 1, count_machines(classes.count())])?;
        Ok(Self { params, preprocessor, classes, record, rows, coefficients })
    }
}

impl Fitted for LeastSquaresQSVM {
    type Params = SvmParams;
    type Attributes = ();

    fn params(&self) -> &SvmParams {
        &self.params
    }

    fn attributes(&self) {}

    fn preprocessor(&self) -> &Preprocessor {
        &self.preprocessor
    }

    fn resources(&self) -> Result<ModelResources> {
        Ok(self.record.resources)
    }

    fn copy_arrays(&self) -> Result<crate::estimator::NamedArrays> {
        Ok(vec![("coefficients", self.coefficients().to_owned().into_dyn())])
    }
}

fn count_machines(class_count: usize) -> usize {
    if class_count == 2 { 1 } else { class_count }
}
