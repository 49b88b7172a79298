//! Infrastructure with no quantum content: errors, threads, interrupts, memory limits and random streams.

pub(crate) mod error;
pub mod interrupt;
pub mod memory_limit;
pub mod random;
pub mod threads;
