//! The options that select an estimator and its hyperparameters.

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser};
use ketlearn::data::split;
use ketlearn::models::kernel::{
    FeatureMap, FidelityKernel, Kernel, KernelParams, ProjectedKernel, QuantumKernelRidge, QuantumSVC,
};
use ketlearn::models::{Estimator, EstimatorDefaults};
use ketlearn::templates::Encoding;
use ketlearn::{Dataset, Device, Error, ExecutionContext, FitContext, Model, Result, Target};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::progress;

/// The maximum number of training rows of the baseline, whose time is more than quadratic in them.
const BASELINE_ROWS: usize = 5000;

/// Lists the values of `--model`: the presets that adapt to the task, and every supervised estimator.
fn list_model_names() -> PossibleValuesParser {
    let presets = [
        PossibleValue::new("variational").help("VariationalClassifier or VariationalRegressor"),
        PossibleValue::new("qsvc")
            .aliases(["kernel", "ridge", "kernel-ridge", "fidelity"])
            .help("QuantumSVC or QuantumKernelRidge, with the fidelity kernel"),
        PossibleValue::new("projected").help("The same with the projected kernel"),
    ];
    let estimators = Model::list_supervised().into_iter().map(|estimator| PossibleValue::new(estimator.name));
    PossibleValuesParser::new(presets.into_iter().chain(estimators))
}

/// Parses `NAME=VALUE`. A value that is not JSON is a string.
fn parse_assignment(text: &str) -> Result<(String, Value), String> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.replace('-', "_"), serde_json::from_str(value).unwrap_or_else(|_| value.into())))
}

#[derive(Args)]
#[command(next_help_heading = "Model")]
pub struct ModelOptions {
    /// The estimator
    #[arg(long, value_name = "NAME", default_value = "variational", value_parser = list_model_names())]
    model: String,
    /// Set any hyperparameter of the estimator, as in --param n_neighbors=3; may be repeated
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = parse_assignment)]
    assignments: Vec<(String, Value)>,
    /// The encoding of a kernel: angle, amplitude, iqp or zz [default: iqp]
    #[arg(long, value_name = "NAME")]
    encoding: Option<Encoding>,
    /// The number of times that a kernel's encoding is applied [default: 1]
    #[arg(long, value_name = "N")]
    repeats: Option<usize>,
    /// Omit the entangling gates of a variational model, as a control experiment
    #[arg(long)]
    no_entangle: bool,
    #[command(flatten)]
    named: NamedParams,
}

/// The hyperparameters that have their own option. Each field has the name of its hyperparameter.
#[derive(Args, Serialize)]
struct NamedParams {
    /// The number of qubits [default: from 4 to 8 for a variational model, up to 10 for a kernel]
    #[arg(long, value_name = "N")]
    n_qubits: Option<usize>,
    /// The encoding and the trainable gates [default: reuploading]
    #[arg(long, value_name = "NAME", help_heading = "Variational model")]
    #[arg(value_parser = ["reuploading", "dressed", "amplitude"])]
    architecture: Option<String>,
    /// The optimization algorithm [default: adam]
    #[arg(long, value_name = "NAME", help_heading = "Variational model")]
    #[arg(value_parser = ["adam", "lbfgs", "spsa", "natural", "nelder-mead"])]
    optimizer: Option<String>,
    /// The number of layers [default: 3]
    #[arg(long, value_name = "N", help_heading = "Variational model")]
    n_layers: Option<usize>,
    /// The number of steps [default: from the number of rows]
    #[arg(long, value_name = "N", help_heading = "Variational model")]
    max_iter: Option<usize>,
    /// The number of rows in each step [default: all, up to 512]
    #[arg(long, value_name = "N", help_heading = "Variational model")]
    batch_size: Option<usize>,
    /// The initial step size [default: 0.05]
    #[arg(long, value_name = "RATE", value_parser = parse_finite, help_heading = "Variational model")]
    learning_rate: Option<f64>,
    /// The coefficient of the squared weights in the loss [default: from the data]
    #[arg(long, value_name = "FACTOR", value_parser = parse_finite, help_heading = "Variational model")]
    penalty: Option<f64>,
    /// Hold out validation rows, and stop when their loss no longer decreases
    #[arg(long, help_heading = "Variational model")]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    early_stopping: bool,
    /// The fraction of rows that early stopping holds out [default: 0.1]
    #[arg(long, value_name = "FRACTION", requires = "early_stopping", help_heading = "Variational model")]
    #[arg(value_parser = parse_finite)]
    validation_fraction: Option<f64>,
    /// The number of epochs without improvement that ends the fit [default: 20]
    #[arg(long, value_name = "N", requires = "early_stopping", help_heading = "Variational model")]
    n_iter_no_change: Option<usize>,
    /// The minimum decrease of the validation loss that counts as an improvement [default: 0.0001]
    #[arg(long, value_name = "LOSS", requires = "early_stopping", help_heading = "Variational model")]
    #[arg(value_parser = parse_finite)]
    tol: Option<f64>,
    /// The shots of each circuit run [default: infinitely many]
    #[arg(long, value_name = "N", help_heading = "Variational model")]
    shots: Option<u64>,
    /// The scale factor of the preprocessed features [default: by cross-validation]
    #[arg(long, value_name = "FACTOR", value_parser = parse_finite, help_heading = "Kernel model")]
    bandwidth: Option<f64>,
    /// For classes, the penalty of a margin violation [default: by cross-validation]
    #[arg(short = 'C', long = "C", value_name = "COST", value_parser = parse_finite, help_heading = "Kernel model")]
    #[serde(rename = "C")]
    c: Option<f64>,
    /// For numbers, the coefficient of the function's squared norm [default: by cross-validation]
    #[arg(long, value_name = "FACTOR", value_parser = parse_finite, help_heading = "Kernel model")]
    alpha: Option<f64>,
}

/// Parses a finite number. Any other would be serialized as null, which selects the default.
fn parse_finite(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number: &f64| number.is_finite()).ok_or("expected a finite number")
}

/// The validated estimators for a target of classes and for one of numbers, with their names.
pub struct Estimators([(&'static str, Estimator); 2]);

impl Estimators {
    /// Fits the estimator for the task of `dataset`, and returns its name and the model.
    pub fn fit(&self, dataset: &Dataset, context: &ExecutionContext) -> Result<(&'static str, Model)> {
        let (name, fit) = &self.0[usize::from(matches!(dataset.target, Target::Numbers(_)))];
        Ok((name, fit(dataset, &mut FitContext::new(context.clone(), progress::make_bar()))?))
    }
}

impl ModelOptions {
    /// Fails if a hyperparameter is out of range, or does not belong to the estimator.
    pub fn configure(&self, seed: u64, device: &Device) -> Result<Estimators> {
        let names = match self.model.as_str() {
            "variational" => ["VariationalClassifier", "VariationalRegressor"],
            "qsvc" | "kernel" | "ridge" | "kernel-ridge" | "fidelity" | "projected" => {
                ["QuantumSVC", "QuantumKernelRidge"]
            }
            name => [name; 2],
        };
        let [classifier, regressor] = names.map(|name| self.configure_estimator(name, seed, device));
        Ok(Estimators([classifier?, regressor?]))
    }

    fn configure_estimator(
        &self,
        name: &str,
        seed: u64,
        device: &Device,
    ) -> Result<(&'static str, Estimator)> {
        let defaults = Model::list_supervised().into_iter().find(|estimator| estimator.name == name);
        let EstimatorDefaults { name, kind, mut params, .. } = defaults.expect("clap has validated --model");
        Model::check_device(kind, device)?;
        params["seed"] = seed.into();
        for (key, value) in self.list_overrides() {
            let Some(entry) = params.get_mut(&key).filter(|_| key != "kind") else {
                let keys = params.as_object().into_iter().flat_map(Map::keys).filter(|key| *key != "kind");
                let known_keys = Vec::from_iter(keys.map(String::as_str)).join(", ");
                let model = format!("--model {}, whose hyperparameters are {known_keys}", self.model);
                return Err(Error::conflict(format!("an option for {key}"), model));
            };
            // A null default is the one that is selected from the data.
            *entry = if entry.is_null() && value == "auto" { Value::Null } else { value };
        }
        Ok((name, Model::configure(kind, params)?))
    }

    /// Lists the hyperparameters that the options set, in serialized form.
    fn list_overrides(&self) -> Map<String, Value> {
        let Value::Object(mut overrides) = json!(self.named) else { unreachable!("a struct is an object") };
        overrides.retain(|_, value| !value.is_null());
        if self.no_entangle {
            overrides.insert("entangle".into(), false.into());
        }
        let is_projected = self.model == "projected";
        if is_projected || self.encoding.is_some() || self.repeats.is_some() {
            let map = FeatureMap::template(self.encoding.unwrap_or(Encoding::Iqp), self.repeats.unwrap_or(1));
            let kernel: Kernel = if is_projected {
                ProjectedKernel { map, gamma: 1.0 }.into()
            } else {
                FidelityKernel { map }.into()
            };
            overrides.insert("kernel".into(), json!(kernel));
        }
        overrides.extend(self.assignments.iter().cloned());
        overrides
    }
}

/// Fits a classical RBF model with the same solver and tuning, and returns it with its number of training rows.
///
/// It returns `None` if all of those rows are equal, which a sample of rows with rare values can be.
pub fn fit_baseline(
    dataset: &Dataset,
    seed: u64,
    context: &ExecutionContext,
) -> Result<Option<(Model, usize)>> {
    let rows = split::sample_rows(&dataset.target, BASELINE_ROWS, seed)?;
    let params = KernelParams { kernel: Kernel::Rbf, seed, ..Default::default() };
    let context = &mut FitContext::new(context.clone(), progress::make_bar());
    match Model::fit_by_task::<QuantumSVC, QuantumKernelRidge>(&params, &dataset.select(&rows), context) {
        Err(Error::NoFeatures(_)) => Ok(None),
        result => Ok(Some((result?, rows.len()))),
    }
}
