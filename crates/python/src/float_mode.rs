//! Running Rust code in the floating-point mode that it is compiled for.
//!
//! XLA's threads, `torch.set_flush_denormal` and libraries built with `-ffast-math` make the processor flush
//! subnormal numbers to zero. In that mode faer's complex eigendecomposition returns wrong results.
#![allow(unsafe_code, reason = "only assembly reaches the floating-point control register")]

/// Restores the thread's previous mode when it is dropped.
pub struct DefaultFloatMode(register::Value);

impl DefaultFloatMode {
    /// Sets the IEEE 754 defaults on this thread. Threads that it then spawns inherit them.
    pub fn enter() -> Self {
        Self(register::replace(register::DEFAULT))
    }
}

impl Drop for DefaultFloatMode {
    fn drop(&mut self) {
        register::replace(self.0);
    }
}

#[cfg(target_arch = "x86_64")]
mod register {
    pub type Value = u32;
    /// MXCSR with all exceptions masked, rounding to nearest, and no flushing.
    pub const DEFAULT: Value = 0x1f80;

    pub fn replace(value: Value) -> Value {
        let mut previous = 0;
        // SAFETY: both pointers are valid, and `value` is the default or was read from this register.
        unsafe { std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut previous, in(reg) &value) };
        previous
    }
}

#[cfg(target_arch = "aarch64")]
mod register {
    pub type Value = u64;
    /// FPCR with rounding to nearest and no flushing.
    pub const DEFAULT: Value = 0;

    pub fn replace(value: Value) -> Value {
        let previous;
        // SAFETY: `value` is the default or was read from this register.
        unsafe { std::arch::asm!("mrs {}, fpcr", "msr fpcr, {}", out(reg) previous, in(reg) value) };
        previous
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod register {
    pub type Value = ();
    pub const DEFAULT: Value = ();

    pub fn replace((): Value) {}
}
