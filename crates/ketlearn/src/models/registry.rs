//! The list of model types, and the [`Model`] enum that is generated from it.

use schemars::{Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::data::preprocessing::Preprocessor;
use crate::estimator::{DecisionFunction, Fitted, NamedArrays, Params, Predict, PredictProba, Supervised};
use crate::persistence::{self, Persist, Reader, Writer};
use crate::{Circuit, CircuitModel, Dataset, Error, FitContext, ModelResources, Result, Table};

/// A supervised estimator with validated hyperparameters, whose type is selected at run time.
pub type Estimator = Box<dyn Fn(&Dataset, &mut FitContext<'_>) -> Result<Model> + Send + Sync>;

/// The object-safe part of [`CircuitModel`].
pub(super) trait DynCircuitModel {
    fn build_circuit(&self) -> Result<Circuit>;
    fn encode(&self, table: &Table) -> Result<ndarray::Array2<f64>>;
}

impl<T: CircuitModel> DynCircuitModel for T {
    fn build_circuit(&self) -> Result<Circuit> {
        CircuitModel::build_circuit(self)
    }

    fn encode(&self, table: &Table) -> Result<ndarray::Array2<f64>> {
        CircuitModel::encode(self, table)
    }
}

/// The traits that one model implements, as trait objects.
#[derive(Default)]
pub(super) struct Interfaces<'a> {
    pub predict: Option<&'a dyn Predict>,
    pub predict_proba: Option<&'a dyn PredictProba>,
    pub decision_function: Option<&'a dyn DecisionFunction>,
    pub circuit: Option<&'a dyn DynCircuitModel>,
}

/// The default hyperparameters of one supervised estimator.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct EstimatorDefaults {
    /// The estimator's name.
    pub name: &'static str,
    /// The type of model that it produces, which [`Model::configure`] takes.
    pub kind: &'static str,
    /// Its default hyperparameters, in serialized form.
    pub params: Value,
}

fn list_defaults<M: Supervised>(kind: &'static str) -> impl Iterator<Item = EstimatorDefaults> {
    let describe = move |(name, params)| EstimatorDefaults { name, kind, params: serde_json::json!(params) };
    M::list_defaults().into_iter().map(describe)
}

fn configure<'de, M: Supervised + Into<Model>>(params: impl Deserializer<'de>) -> Result<Estimator> {
    let params = M::Params::deserialize(params).map_err(|error| Error::Params(error.to_string()))?;
    params.check()?;
    Ok(Box::new(move |dataset, context| M::fit_checked(&params, dataset, context).map(Into::into)))
}

/// Expands to `$tokens`. The first argument makes the expansion depend on an optional macro fragment.
macro_rules! expand_if {
    ($_present:ident, $($tokens:tt)*) => { $($tokens)* };
}

/// Declares the model types: `family::Type(interfaces) [supervised] + device`. The interfaces are fields of
/// [`Interfaces`]. `[supervised]` requires [`Supervised`], and `+ device` marks a model that runs on any device.
macro_rules! register_models {
    ($(
        $(#[$doc:meta])*
        $family:ident :: $kind:ident ($($interface:ident),*) $([$supervised:ident])? $(+ $device:ident)?,
    )*) => {
        /// A fitted model of any type, as a model file stores it.
        #[derive(Debug, Clone, PartialEq)]
        #[non_exhaustive]
        #[allow(clippy::large_enum_variant, reason = "models are few, and are not moved in loops")]
        pub enum Model {
            $($(#[$doc])* $kind(super::$family::$kind),)*
        }

        $(impl From<super::$family::$kind> for Model {
            fn from(model: super::$family::$kind) -> Self {
                Self::$kind(model)
            }
        }

        impl<'a> TryFrom<&'a Model> for &'a super::$family::$kind {
            type Error = Error;

            fn try_from(model: &'a Model) -> Result<Self> {
                match model {
                    Model::$kind(model) => Ok(model),
                    other => Err(Error::invalid("the model type", stringify!($kind), other.kind())),
                }
            }
        })*

        impl Model {
            /// The names of all model types.
            pub const KINDS: &[&str] = &[$(stringify!($kind)),*];

            /// The model types that run on any [`Device`](crate::Device).
            pub const DEVICE_KINDS: &[&str] = &[$($(expand_if!($device, stringify!($kind)),)?)*];

            /// The name of its type, which a model file stores.
            pub fn kind(&self) -> &'static str {
                match self { $(Self::$kind(_) => stringify!($kind),)* }
            }

            /// The name of the module that defines its type.
            pub fn family(&self) -> &'static str {
                match self { $(Self::$kind(_) => stringify!($family),)* }
            }

            /// Lists the supervised estimators.
            pub fn list_supervised() -> Vec<EstimatorDefaults> {
                let mut estimators = Vec::new();
                $($(expand_if!($supervised,
                    estimators.extend(list_defaults::<super::$family::$kind>(stringify!($kind)))
                );)?)*
                estimators
            }

            /// Deserializes and validates the hyperparameters of the supervised model type `kind`.
            pub fn configure<'de>(kind: &str, params: impl Deserializer<'de>) -> Result<Estimator> {
                $($(if kind == expand_if!($supervised, stringify!($kind)) {
                    return configure::<super::$family::$kind>(params);
                })?)*
                Err(Error::invalid("the model type", "the name of a supervised model", format!("{kind:?}")))
            }

            /// Adds the schemas of all hyperparameter and attribute types to `generator`, and returns references to them.
            pub fn add_schemas(generator: &mut SchemaGenerator) -> Vec<Schema> {
                vec![$(
                    generator.subschema_for::<<super::$family::$kind as Fitted>::Params>(),
                    generator.subschema_for::<<super::$family::$kind as Fitted>::Attributes>(),
                )*]
            }

            /// Serializes [`Fitted::params`].
            pub fn serialize_params<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                match self { $(Self::$kind(model) => model.params().serialize(serializer),)* }
            }

            /// Serializes [`Fitted::attributes`].
            pub fn serialize_attributes<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                match self { $(Self::$kind(model) => model.attributes().serialize(serializer),)* }
            }

            /// See [`Fitted::preprocessor`].
            pub fn preprocessor(&self) -> &Preprocessor {
                match self { $(Self::$kind(model) => model.preprocessor(),)* }
            }

            /// See [`Fitted::resources`].
            pub fn resources(&self) -> Result<ModelResources> {
                let ModelResources { fit, prediction } = match self { $(Self::$kind(model) => model.resources(),)* }?;
                Ok(ModelResources { fit: fit.clear_if_unused(), prediction: prediction.clear_if_unused() })
            }

            /// See [`Fitted::copy_arrays`].
            pub fn copy_arrays(&self) -> Result<NamedArrays> {
                match self { $(Self::$kind(model) => model.copy_arrays(),)* }
            }

            pub(super) fn warning(&self) -> Option<String> {
                match self { $(Self::$kind(model) => model.warning(),)* }
            }

            #[allow(clippy::needless_update, unused_variables, reason = "a model may have all interfaces, or none")]
            pub(super) fn interfaces(&self) -> Interfaces<'_> {
                match self {
                    $(Self::$kind(model) => Interfaces { $($interface: Some(model),)* ..Interfaces::default() },)*
                }
            }
        }

        impl Persist for Model {
            fn write(&self, file: &mut Writer) -> Result<()> {
                file.write_field("kind", &self.kind())?;
                match self { $(Self::$kind(model) => model.write(file),)* }
            }

            fn read(file: &Reader<'_>) -> Result<Self> {
                match file.read_field::<String>("kind")?.as_str() {
                    $(stringify!($kind) => Persist::read(file).map(Self::$kind),)*
                    persistence::BUNDLE_KIND => {
                        Err(Error::model_file("it is a TransferClassifier, whose backbone requires the Python package"))
                    }
                    kind => Err(Error::model_file(format!(
                        "this release has no model of kind {kind:?}; upgrade ketlearn"
                    ))),
                }
            }
        }
    };
}

register_models! {
    /// A variational classifier.
    variational::VariationalClassifier(predict, predict_proba, circuit) [supervised] + device,
    /// A variational regressor.
    variational::VariationalRegressor(predict, circuit) [supervised] + device,
    /// A support vector classifier.
    kernel::QuantumSVC(predict, predict_proba, decision_function, circuit) [supervised] + device,
    /// A kernel ridge regressor.
    kernel::QuantumKernelRidge(predict, circuit) [supervised] + device,
    /// The centers of any k-means variant.
    cluster::Clustering(predict),
    /// A nearest-neighbor classifier.
    neighbors::QuantumKNeighborsClassifier(predict, predict_proba, circuit) [supervised],
    /// A support vector classifier that is trained by HHL.
    linalg::LeastSquaresQSVM(predict, decision_function) [supervised],
    /// Principal components.
    linalg::QuantumPCA(circuit),
    /// A network of unitary neurons.
    deep::UnitaryNetwork(circuit),
    /// A Boltzmann machine.
    boltzmann::BoltzmannMachine(),
    /// An associative memory of any type.
    memory::Memory(),
    /// A perceptron or an early neural network that classifies table rows.
    neuron::NeuronClassifier(predict, predict_proba, decision_function, circuit) [supervised],
    /// A perceptron that maps states to states.
    neuron::AltaiskyPerceptron(),
    /// An array of quantum dots that maps states to numbers.
    neuron::DotArray(circuit),
}
