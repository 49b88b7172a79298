//! The options that select the device and the threads of a subcommand.

use std::num::NonZero;

use clap::Args;
use ketlearn::{Device, ExecutionContext, Result};

#[derive(Args)]
pub struct DeviceName {
    /// The device that runs the circuits: cpu, cuda, or cuda:1 for the second GPU
    #[arg(long, value_name = "NAME", default_value = "cpu")]
    device: String,
}

impl DeviceName {
    pub fn open(&self) -> Result<Device> {
        Device::open(&self.device)
    }
}

#[derive(Args)]
pub struct Threads {
    /// The maximum number of threads [default: every core]
    #[arg(long = "threads", value_name = "N")]
    pub limit: Option<NonZero<usize>>,
}

impl Threads {
    /// Returns a context with this limit, on the CPU.
    pub fn to_context(&self) -> ExecutionContext {
        ExecutionContext::with_threads(self.limit)
    }
}
