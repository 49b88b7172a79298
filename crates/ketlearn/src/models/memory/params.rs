//! The types of memory, and their hyperparameters.

use std::sync::Arc;

use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

use super::distribution::Rule;
use super::patterns::PatternSet;
use super::{
    AdiabaticMemory, CompletionMemory, FuzzyMemory, HammingMemory, Hopfield, KakMemory, Memory, OpenHopfield,
    PerusMemory, Symbol, TransverseHopfield, WalkMemory,
};
use crate::{Fit, FitContext, Params, Result};

macro_rules! kinds {
    ($($kind:ident),*) => {
        /// A type of memory, with its hyperparameters.
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
        #[serde(tag = "kind")]
        #[non_exhaustive]
        #[schemars(rename = "MemoryType")]
        pub enum Kind {
            $(#[doc = concat!("See [`", stringify!($kind), "`].")] $kind($kind),)*
        }

        impl Kind {
            /// The name of its type.
            pub fn name(&self) -> &'static str {
                match self { $(Self::$kind(_) => stringify!($kind),)* }
            }

            pub(super) fn prepare(&self, pattern_set: &Arc<PatternSet>) -> Result<Arc<dyn Rule>> {
                match self { $(Self::$kind(kind) => Ok(Arc::new(kind.prepare(pattern_set)?)),)* }
            }
        }

        $(impl $kind {
            /// Stores the rows of `patterns`, with the seed 0.
            pub fn fit<T: Symbol>(&self, patterns: ArrayView2<'_, T>) -> Result<Memory> {
                Memory::fit(&MemoryParams { kind: Kind::$kind(self.clone()), seed: 0 }, &patterns, &mut FitContext::default())
            }
        })*
    };
}

kinds!(
    Hopfield,
    FuzzyMemory,
    KakMemory,
    PerusMemory,
    CompletionMemory,
    HammingMemory,
    AdiabaticMemory,
    TransverseHopfield,
    WalkMemory,
    OpenHopfield
);

/// The hyperparameters of a [`Memory`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct MemoryParams {
    /// The type of memory.
    #[serde(flatten)]
    pub kind: Kind,
    /// The seed of all measurements.
    pub seed: u64,
}

impl Params for MemoryParams {
    /// Each type of memory validates its hyperparameters against the stored patterns, during the fit.
    fn check(&self) -> Result<()> {
        Ok(())
    }
}
