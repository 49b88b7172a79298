//! The fit of a [`Clustering`]: input validation, selection of the precisions, and of the best initialization.

use std::borrow::Cow;

use ndarray::Array2;

use super::assign::Assigner;
use super::lloyd::{Lloyd, Run};
use super::model::{Record, count_sizes};
use super::normalization::{Extent, Normalization};
use super::points::{NormStatistics, Points};
use super::variants::{AssignmentRule, Scales, Step};
use super::{Algorithm, ClusterParams, Clustering, CostParameters, Float, Init, Readout, init};
use crate::data::preprocessing::Preprocessor;
use crate::data::sample_weights::check_weights;
use crate::estimator::progress::Reporter;
use crate::memory_limit::{self, Bytes};
use crate::{Error, Fit, FitContext, Method, Result, Samples, Table, random};

/// The maximum number of circuits in one step.
const MAX_CIRCUITS: usize = 100_000;

impl<T: Float> Fit<Samples<'_, T>> for Clustering {
    /// Clusters the rows in their own precision. A row-major matrix is not copied.
    fn fit_checked(
        params: &ClusterParams,
        samples: &Samples<'_, T>,
        context: &mut FitContext<'_>,
    ) -> Result<Self> {
        let Samples { x, weights, names } = *samples;
        let (x, thread_count) = (x.as_standard_layout(), context.thread_count());
        let (weights, max_weight) = check_job(params, x.dim(), weights)?;
        let extent = Extent::compute("X", x.view(), thread_count)?;
        let by_angle = matches!(params.algorithm, Algorithm::CentroidFreeKMeans { readout: Readout::A, .. });
        let normalization = Normalization::fit::<T>(&extent, by_angle);
        normalization.check::<T, _>("X", x.view(), &extent)?;
        let x = normalization.prepare_rows(x.view());
        let points = Points {
            x: x.view(),
            weights: weights.as_deref(),
            normalization: &normalization,
            threads: thread_count,
        };
        let norms = points.compute_norm_statistics()?;

        let starts = params.count_starts(points.len());
        let mut reporter = Reporter::new(&mut context.callback, starts.saturating_mul(params.max_iter));
        let mut first = Some(initialize_centers(params, &points, 0)?);
        let scales = estimate_scales(
            &points,
            norms,
            first.as_ref().expect("the first initialization is not consumed yet"),
        )?;
        let rule = AssignmentRule::new(params.algorithm, params.n_clusters, &scales, normalization.scale);
        let lloyd = Lloyd { points: &points, norms, params, rule: &rule };
        let loss = |run: &Run| {
            if matches!(rule, AssignmentRule::Medians(_)) { run.loss.distances } else { run.loss.squares }
        };
        let (mut best, mut cost) = (None::<Run>, Default::default());
        for index in 0..starts as u64 {
            let centers = first.take().map_or_else(|| initialize_centers(params, &points, index), Ok)?;
            let run = lloyd.run(centers, random::derive(params.seed, "run", index), &mut reporter)?;
            cost = run.cost + cost;
            best = best.filter(|best| loss(best) <= loss(&run)).or(Some(run));
        }
        let best = best.expect("n_init is at least 1");

        let sizes = count_sizes(&best.labels, params.n_clusters);
        let cost_parameters = match (&rule, rule.bounds()) {
            (AssignmentRule::QMeans(_), Some(bounds)) => {
                let [eta, delta] = [norms.max, bounds.delta].map(|squared| squared / bounds.unit.powi(2));
                CostParameters::compute(&points, params.n_clusters, eta, delta)?
            }
            _ => None,
        };
        let record = Record {
            inertia: normalization.to_squared_units(best.loss.squares) * max_weight,
            n_iter: best.steps,
            empty_clusters: sizes.iter().filter(|&&size| size == 0).count(),
            rows: points.len(),
            single_precision: size_of::<T>() == size_of::<f32>(),
            from_table: false,
            resources: rule.count_resources(cost, &best.labels, best.centers.dim())?,
            cost_parameters,
            scales,
            normalization,
        };
        let preprocessor = Preprocessor::identity(names, extent.means())?;
        let (centers, labels) = (best.centers, best.labels.into());
        Ok(Self { params: params.clone(), preprocessor, record, rule, centers, labels })
    }
}

impl Clustering {
    /// Clusters the rows of a table by its unscaled numeric columns. Missing values are replaced by the column's median.
    pub fn fit_table(params: &ClusterParams, table: &Table, context: &mut FitContext<'_>) -> Result<Self> {
        let (preprocessor, x) = Preprocessor::fit_coordinates(table)?;
        let mut clustering = Self::fit(params, &Samples::from(x.view()), context)?;
        (clustering.preprocessor, clustering.record.from_table) = (preprocessor, true);
        Ok(clustering)
    }
}

/// Validates the size of the job. Returns the weights divided by their maximum, unless all are equal, and that maximum.
fn check_job<'a>(
    params: &ClusterParams,
    (row_count, feature_count): (usize, usize),
    weights: Option<&'a [f64]>,
) -> Result<(Option<Cow<'a, [f64]>>, f64)> {
    if feature_count == 0 {
        return Err(Error::invalid("the number of columns of X", "at least 1", 0));
    }
    weights.map(|weights| check_weights("sample_weight", weights, row_count)).transpose()?;
    let max_weight = weights.map_or(1.0, |weights| weights.iter().copied().fold(0.0, f64::max));
    let weights = weights.filter(|weights| weights.iter().any(|&weight| weight != max_weight));
    let (cluster_count, weighted_row_count) =
        (params.n_clusters, weights.map_or(row_count, |w| w.iter().filter(|&&w| w > 0.0).count()));
    if cluster_count > weighted_row_count {
        let subject = if weighted_row_count < row_count { "rows that have weight" } else { "rows" };
        return Err(Error::invalid(
            "n_clusters",
            format!("at most the number of {subject}, n_samples={weighted_row_count}"),
            cluster_count,
        ));
    }
    if params.method == Method::Circuit {
        if row_count.saturating_mul(cluster_count) > MAX_CIRCUITS {
            let allowed =
                format!("at most {MAX_CIRCUITS} with method=\"circuit\" (\"emulate\" takes any number)");
            return Err(Error::invalid(
                "rows times clusters",
                allowed,
                row_count.saturating_mul(cluster_count),
            ));
        }
        if weights.is_some() && matches!(params.algorithm, Algorithm::CentroidFreeKMeans { .. }) {
            let method = "method=\"circuit\", which loads each member once (\"emulate\" takes any weights)";
            return Err(Error::conflict("unequal values of sample_weight", method));
        }
    }
    // Two sets of labels, the costs of k-means++ or the weights, and several sets of centres.
    memory_limit::require(
        Bytes(24.0 * row_count as f64 + 64.0 * (cluster_count * (feature_count + 16)) as f64),
        |_| {
            (
                format!("finding {cluster_count} clusters in {row_count} rows"),
                "use fewer rows or clusters".into(),
            )
        },
    )?;
    let scaled = |weights: &'a [f64]| match max_weight {
        1.0 => weights.into(),
        _ => weights.iter().map(|weight| weight / max_weight).collect(),
    };
    Ok((weights.map(scaled), max_weight))
}

/// Selects the initial centers of one run, in normalized coordinates.
fn initialize_centers<T: Float>(
    params: &ClusterParams,
    points: &Points<'_, T>,
    index: u64,
) -> Result<Array2<f64>> {
    let mut rng = random::stream(params.seed, "start", index, 0);
    match params.get_initial_centers(points.features())? {
        Some(centers) => {
            points.normalization.check::<T, _>(
                "init",
                centers.view(),
                &Extent::compute("init", centers.view(), 1)?,
            )?;
            Ok(points.normalization.apply_to_rows(centers.view()))
        }
        None if params.init == Init::Random => Ok(init::sample_rows(points, params.n_clusters, &mut rng)),
        None => init::select_k_means_plus_plus(points, params.n_clusters, &mut rng),
    }
}

fn estimate_scales<T: Float>(
    points: &Points<'_, T>,
    norms: NormStatistics,
    centers: &Array2<f64>,
) -> Result<Scales> {
    // An evenly spaced sample suffices, unless a few rows may have all the weight.
    let spacing =
        if points.weights.is_some() { 1 } else { (points.len() / (2048 + 8 * centers.nrows())).max(1) };
    let x = points.x.slice(ndarray::s![..;spacing as isize, ..]);
    let x = x.as_standard_layout();
    let sample = Points {
        x: x.view(),
        weights: points.weights,
        normalization: points.normalization,
        threads: points.threads,
    };
    let step = Step::new(centers, Method::Emulate, &[]);
    let loss = Assigner::new(&sample, &AssignmentRule::EXACT, &step).predict_labels(
        &mut vec![0; sample.len()],
        0,
        true,
    )?;
    let within_cluster = loss.squares / norms.weight * points.len() as f64 / sample.len() as f64;
    // Initial centers may lie far outside the data, or on every row. The lower bound is the rounding error, since one
    // outlier can make the total variance any multiple of the within-cluster variance.
    let min_variance = Scales::ROUNDING * norms.mean;
    let within_cluster = if norms.mean > 0.0 { within_cluster.clamp(min_variance, norms.mean) } else { 1e-9 };
    Ok(Scales { mean: norms.mean, max_squared_norm: norms.max, within_cluster, features: points.features() })
}
