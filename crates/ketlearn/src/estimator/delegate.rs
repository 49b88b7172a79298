//! Trait delegation for a classifier and a regressor that share their implementation.

/// Implements [`Fitted`](super::Fitted) and [`CircuitModel`](super::CircuitModel) for `$model` through its `$field`.
macro_rules! delegate_fitted {
    ($model:ty, $field:ident: $inner:ty) => {
        impl crate::Fitted for $model {
            type Params = <$inner as crate::Fitted>::Params;
            type Attributes = <$inner as crate::Fitted>::Attributes;

            fn params(&self) -> &Self::Params {
                self.$field.params()
            }

            fn attributes(&self) -> Self::Attributes {
                self.$field.attributes()
            }

            fn preprocessor(&self) -> &crate::data::preprocessing::Preprocessor {
                self.$field.preprocessor()
            }

            fn resources(&self) -> crate::Result<crate::ModelResources> {
                self.$field.resources()
            }

            fn copy_arrays(&self) -> crate::Result<crate::estimator::NamedArrays> {
                self.$field.copy_arrays()
            }

            fn warning(&self) -> Option<String> {
                self.$field.warning()
            }
        }

        impl crate::CircuitModel for $model {
            fn build_circuit(&self) -> crate::Result<crate::Circuit> {
                self.$field.build_circuit()
            }

            fn encode(&self, table: &crate::Table) -> crate::Result<ndarray::Array2<f64>> {
                self.$field.encode(table)
            }
        }
    };
}

pub(crate) use delegate_fitted;
