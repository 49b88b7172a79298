//! The back-end traits and their implementations.

pub mod accelerator;
pub(crate) mod chunking;
pub mod columns;
pub mod cpu;
pub mod executor;
pub mod reference;
pub mod sampler;
