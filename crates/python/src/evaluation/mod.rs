//! Bindings for model comparison and circuit diagnostics.

pub mod compare;
pub mod diagnostics;
