//! The types of neuron classifier, and their hyperparameters.

use serde::{Deserialize, Serialize};

use super::learner::Learner;
use super::{
    DotNetwork, MultiLevelNetwork, Perceptron, SearchedNetwork, SiomauPerceptron, SuperposedNetworks,
    WeightlessNetwork,
};
use crate::data::preprocessing::{Reduce, Scale};
use crate::{Params, Result};

macro_rules! kinds {
    ($($kind:ident),*) => {
        /// A type of classifier, with its hyperparameters.
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
        #[serde(tag = "kind")]
        #[non_exhaustive]
        #[schemars(rename = "NeuronType")]
        pub enum Kind {
            $(#[doc = concat!("See [`", stringify!($kind), "`].")] $kind($kind),)*
        }

        impl Kind {
            /// The name of its type.
            pub fn name(&self) -> &'static str {
                match self { $(Self::$kind(_) => stringify!($kind),)* }
            }

            /// Lists every type with its default hyperparameters.
            pub(super) fn list_defaults() -> Vec<Self> {
                vec![$(Self::$kind($kind::default())),*]
            }

            pub(super) fn learner(&self) -> &dyn Learner {
                match self { $(Self::$kind(kind) => kind,)* }
            }
        }
    };
}

kinds!(
    Perceptron,
    SiomauPerceptron,
    SuperposedNetworks,
    DotNetwork,
    SearchedNetwork,
    WeightlessNetwork,
    MultiLevelNetwork
);

/// The hyperparameters of a [`NeuronClassifier`](super::NeuronClassifier).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct NeuronParams {
    /// The type of classifier.
    #[serde(flatten)]
    pub kind: Kind,
    /// How numeric columns are scaled.
    pub scale: Scale,
    /// Unless it is `None`, features beyond the classifier's limit are reduced to principal components.
    pub reduce: Reduce,
    /// The seed.
    pub seed: u64,
}

impl From<Kind> for NeuronParams {
    /// Adds the default preprocessing, and the seed 0.
    fn from(kind: Kind) -> Self {
        Self { kind, scale: Scale::default(), reduce: Reduce::default(), seed: 0 }
    }
}

impl Params for NeuronParams {
    fn check(&self) -> Result<()> {
        self.kind.learner().max_features().map(drop)
    }
}
