//! A fitted clustering.

use std::sync::Arc;

use ndarray::{Array2, ArrayView1, ArrayView2};
use serde::{Deserialize, Serialize};

use super::assign::Assigner;
use super::normalization::{Extent, Normalization};
use super::points::{Points, sum_of_squares};
use super::variants::{AssignmentRule, Scales, Step};
use super::{ClusterParams, CostParameters, Float};
use crate::data::preprocessing::Preprocessor;
use crate::memory_limit::{self, Bytes};
use crate::persistence::{Persist, Reader, Writer};
use crate::prelude::*;
use crate::threads;
use crate::{Circuit, Error, Label, Method, ModelResources, Result, sim};

/// The fitted centers, and the labels of the training rows.
#[derive(Debug, Clone, PartialEq)]
pub struct Clustering {
    pub(super) params: ClusterParams,
    pub(super) preprocessor: Preprocessor,
    pub(super) record: Record,
    pub(super) rule: AssignmentRule,
    /// In normalized coordinates.
    pub(super) centers: Array2<f64>,
    pub(super) labels: Arc<[u32]>,
}

/// The field `fit` of a model file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Record {
    #[serde(rename = "frame")]
    pub normalization: Normalization,
    pub scales: Scales,
    pub inertia: f64,
    pub n_iter: usize,
    /// The number of clusters without a training row.
    pub empty_clusters: usize,
    pub rows: usize,
    pub single_precision: bool,
    /// Whether it was fitted to a table, so that new rows may also have missing values.
    pub from_table: bool,
    pub resources: ModelResources,
    pub cost_parameters: Option<CostParameters>,
}

/// The result of a fit, without its labels and centers.
#[derive(Debug, Clone, PartialEq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
#[schemars(rename = "ClusterSummary")]
pub struct Summary {
    /// The weighted sum of the squared distances of the training rows from their centers.
    pub inertia: f64,
    /// The number of steps of the best run.
    pub n_iter: usize,
    /// Whether the training rows were `f32`.
    pub single_precision: bool,
    /// The `delta` of δ-k-means or q-means.
    pub delta: Option<f64>,
    /// Their `unit`.
    pub unit: Option<f64>,
    /// The shots of each distance, if they are finite.
    pub shots: Option<u64>,
    /// The parameters of q-means' running time, unless all rows are equal or the matrix is too large to factorize.
    pub cost_parameters: Option<CostParameters>,
}

/// The fitted attributes of a clustering.
#[derive(Debug, Clone, PartialEq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct ClusterAttributes {
    /// The result of the fit.
    pub summary: Summary,
    /// Whether it was fitted by [`Clustering::fit_table`].
    pub from_table: bool,
}

impl Clustering {
    /// The cluster of each training row, as [`assign`](Self::assign) gives it.
    pub fn labels(&self) -> &[u32] {
        &self.labels
    }

    /// The number of training rows in each cluster.
    pub fn sizes(&self) -> Vec<usize> {
        count_sizes(&self.labels, self.params.n_clusters)
    }

    /// The centers, with one row for each cluster.
    pub fn centers(&self) -> Array2<f64> {
        self.record.normalization.invert(&self.centers)
    }

    /// The inertia, and the selected precisions.
    pub fn summary(&self) -> Summary {
        let Self { record, rule, .. } = self;
        Summary {
            inertia: record.inertia,
            n_iter: record.n_iter,
            single_precision: record.single_precision,
            delta: rule.bounds().map(|bounds| record.normalization.to_squared_units(bounds.delta)),
            unit: rule.bounds().map(|bounds| bounds.unit / record.normalization.scale),
            shots: rule.shots(),
            cost_parameters: record.cost_parameters,
        }
    }

    /// Predicts the cluster of each row.
    ///
    /// A quantum variant's distances have the noise of the fit, which depends on the seed and on each row's content.
    pub fn assign<T: Float>(&self, x: ArrayView2<'_, T>, context: &ExecutionContext) -> Result<Vec<u32>> {
        Ok(self.predict_labels(x, None, false, context)?.0)
    }

    /// Computes the weighted sum of the rows' squared distances from their [assigned](Self::assign) centers.
    pub fn compute_inertia<T: Float>(
        &self,
        samples: &Samples<'_, T>,
        context: &ExecutionContext,
    ) -> Result<f64> {
        Ok(self.predict_labels(samples.x, samples.weights, true, context)?.1)
    }

    fn predict_labels<T: Float>(
        &self,
        x: ArrayView2<'_, T>,
        weights: Option<&[f64]>,
        computes_loss: bool,
        context: &ExecutionContext,
    ) -> Result<(Vec<u32>, f64)> {
        let Self { params, record: Record { normalization, .. }, rule, centers, .. } = self;
        if size_of::<T>() < size_of::<f64>() && !self.record.single_precision {
            return self.predict_labels(x.mapv(Into::<f64>::into).view(), weights, computes_loss, context);
        }
        let (x, thread_count) = (x.as_standard_layout(), context.thread_count());
        self.check_rows("X", x.view(), context)?;
        weights
            .map(|weights| crate::data::sample_weights::check_weights("sample_weight", weights, x.nrows()))
            .transpose()?;
        let x = normalization.prepare_rows(x.view());
        let (points, mut labels) =
            (Points { x: x.view(), weights, normalization, threads: thread_count }, vec![0; x.nrows()]);
        let step = Step::new(centers, Method::Emulate, &[]);
        let loss = Assigner::new(&points, rule.prediction_rule(), &step).predict_labels(
            &mut labels,
            params.seed,
            computes_loss,
        )?;
        Ok((labels, normalization.to_squared_units(loss.squares)))
    }

    /// Builds the circuit that measures the distance of `row` from the mean of `members`, both normalized as in the
    /// fit. Only centroid-free k-means loads the members themselves.
    pub fn distance_circuit(
        &self,
        row: ArrayView1<'_, f64>,
        members: ArrayView2<'_, f64>,
    ) -> Result<Circuit> {
        if members.is_empty() {
            return Err(Error::invalid("the number of members", "at least 1", 0));
        }
        self.check_rows(
            "the row",
            row.insert_axis(ndarray::Axis(0)).as_standard_layout().view(),
            &ExecutionContext::default(),
        )?;
        self.check_rows("the members", members.as_standard_layout().view(), &ExecutionContext::default())?;
        let normalization = &self.record.normalization;
        self.rule.circuit(normalization.apply(row).view(), normalization.apply_to_rows(members).view())
    }

    fn check_rows<T: Float>(
        &self,
        subject: &str,
        x: ArrayView2<'_, T>,
        context: &ExecutionContext,
    ) -> Result<()> {
        let Self { record, centers, .. } = self;
        sim::Error::check_shape(subject, &[x.nrows(), centers.ncols()], x.shape())?;
        if x.is_empty() {
            return Ok(());
        }
        record.normalization.check::<T, _>(subject, x, &Extent::compute(subject, x, context.thread_count())?)
    }
}

impl<T: Float> Transform<ArrayView2<'_, T>> for Clustering {
    type Output = Array2<T>;

    /// Computes the exact distance of each row from each center.
    fn transform(&self, x: ArrayView2<'_, T>, context: &ExecutionContext) -> Result<Array2<T>> {
        let Self { record: Record { normalization, .. }, centers, .. } = self;
        let (x, cluster_count) = (x.as_standard_layout(), centers.nrows());
        self.check_rows("X", x.view(), context)?;
        memory_limit::require(Bytes((size_of::<T>() * cluster_count) as f64 * x.nrows() as f64), |_| {
            (
                format!("the distances of {} rows from {cluster_count} centers", x.nrows()),
                "pass fewer rows at a time".into(),
            )
        })?;
        let mut distances = Array2::zeros((x.nrows(), cluster_count));
        let parts = x
            .axis_chunks_iter(ndarray::Axis(0), 256)
            .zip(distances.axis_chunks_iter_mut(ndarray::Axis(0), 256));
        threads::map(context.thread_count(), parts, |(x, mut out)| {
            let (x, features) = (normalization.apply_to_rows(x), centers.ncols());
            let [x, centers] =
                [&x, centers].map(|rows| rows.as_slice().expect("rows are row-major").chunks(features));
            let pairs = x.flat_map(|row| centers.clone().map(move |center| (row, center)));
            for (out, (row, center)) in out.iter_mut().zip(pairs) {
                *out =
                    T::from_f64(sum_of_squares([row, center], |[x, c]| x - c).sqrt() / normalization.scale);
            }
            Ok::<_, Error>(())
        })?;
        Ok(distances)
    }
}

pub(super) fn count_sizes(labels: &[u32], cluster_count: usize) -> Vec<usize> {
    let mut sizes = vec![0; cluster_count];
    labels.iter().for_each(|&label| sizes[label as usize] += 1);
    sizes
}

impl Persist for Clustering {
    fn write(&self, file: &mut Writer) -> Result<()> {
        let Self { params, preprocessor, record, centers, .. } = self;
        file.write_field("settings", params)?;
        file.write_field("fit", record)?;
        file.write_tensor("centres", centers.shape(), centers);
        file.write_tensor(
            "labels",
            &[record.rows],
            &Vec::from_iter(self.labels.iter().map(|&label| f64::from(label))),
        );
        preprocessor.write(file)
    }

    fn read(file: &Reader<'_>) -> Result<Self> {
        let (params, record): (ClusterParams, Record) =
            (file.read_field("settings")?, file.read_field("fit")?);
        params.check().map_err(Error::model_file)?;
        let (preprocessor, cluster_count) = (Preprocessor::read(file)?, params.n_clusters);
        let shape = [cluster_count, preprocessor.width()];
        let centers = file.read_matrix("centres", shape)?;
        let labels = file.read_tensor("labels", &[record.rows])?;
        let Record { normalization, scales, single_precision: is_single, .. } = &record;
        let max_coordinate = if *is_single { f32::MAX_COORDINATE } else { f64::MAX_COORDINATE };
        let is_valid = [normalization.origin.len(), scales.features] == [shape[1]; 2]
            && normalization.scale > 0.0
            && (!is_single || normalization.is_representable::<f32>())
            && normalization.origin.iter().all(|origin| (origin * normalization.scale).is_finite())
            && [scales.mean, scales.max_squared_norm, scales.within_cluster]
                .iter()
                .all(|scale| (0.0..=max_coordinate).contains(scale))
            && centers.iter().all(|x| x.abs() <= max_coordinate)
            && labels.iter().all(|&label| (0.0..cluster_count as f64).contains(&label));
        if !is_valid {
            return Err(Error::model_file("its centers, labels and scales are inconsistent"));
        }
        let rule = AssignmentRule::new(params.algorithm, cluster_count, scales, normalization.scale);
        let labels = labels.into_iter().map(|label| label as u32).collect();
        Ok(Self { params, preprocessor, record, rule, centers, labels })
    }
}

impl Fitted for Clustering {
    type Params = ClusterParams;
    type Attributes = ClusterAttributes;

    fn params(&self) -> &ClusterParams {
        &self.params
    }

    fn attributes(&self) -> ClusterAttributes {
        ClusterAttributes { summary: self.summary(), from_table: self.record.from_table }
    }

    fn preprocessor(&self) -> &Preprocessor {
        &self.preprocessor
    }

    fn resources(&self) -> Result<ModelResources> {
        Ok(self.record.resources)
    }

    fn warning(&self) -> Option<String> {
        let empty_count = self.record.empty_clusters;
        (empty_count > 0).then(|| {
            format!("{empty_count} of the clusters are empty; the data may have too few distinct rows")
        })
    }
}

impl Predict for Clustering {
    fn predict(&self, table: &Table, context: &ExecutionContext) -> Result<Target> {
        let labels = self.assign(self.preprocessor.transform(table)?.view(), context)?;
        let classes = (0..self.params.n_clusters as i64).map(Label::Integer).collect();
        Ok(Labels::from_codes("cluster", classes, labels.into_iter().map(|label| label as usize).collect())?
            .into())
    }
}
