//! What a thread needs to run a kernel or the compiler, whatever stack and floating-point state it came with.

use std::cell::Cell;
use std::ffi::c_int;

use corosensei::stack::DefaultStack;
use ferrocl_ir::abi::ARENA_ALIGN;

use crate::memory::Allocation;
use crate::{Result, contain_panic, error};

const KERNEL_STACK_BYTES: usize = 8 << 20;
/// What generated code may take of that. The rest is for the functions that it calls, and signal handlers.
pub const MAX_FRAME_BYTES: u64 = 7 << 20;
/// A thread keeps an arena up to this size for its next kernel.
const KEPT_ARENA_BYTES: usize = 64 << 20;

struct Workspace {
    stack: DefaultStack,
    /// With the id of the context whose data is in it.
    arena: Option<(u64, Allocation)>,
}

thread_local! {
    static WORKSPACE: Cell<Option<Workspace>> = const { Cell::new(None) };
}

/// Runs kernels of one context, with an arena that holds nothing of any other.
pub fn run_kernels(context: u64, arena_bytes: usize, work: impl FnOnce(*mut u8)) -> Result<()> {
    // A thread that is exiting has no thread-locals left, and gets a workspace for this call alone.
    let Workspace { mut stack, arena } = match WORKSPACE.try_with(Cell::take) {
        Ok(Some(workspace)) => workspace,
        _ => Workspace { stack: new_stack(KERNEL_STACK_BYTES)?, arena: None },
    };
    let arena = match arena.filter(|(owner, arena)| *owner == context && arena.len() >= arena_bytes) {
        Some((_, arena)) => arena,
        None => Allocation::aligned(arena_bytes, ARENA_ALIGN)
            .map_err(|cause| error!(CL_OUT_OF_RESOURCES, "{} for a work-group", cause.reason))?,
    };
    on_stack(&mut stack, || work(arena.start()));
    let arena = (arena.len() <= KEPT_ARENA_BYTES).then_some((context, arena));
    let _ = WORKSPACE.try_with(|kept| kept.set(Some(Workspace { stack, arena })));
    Ok(())
}

/// Runs a part of the compiler. If that panics, the error says so.
pub fn run_compiler<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    on_stack(&mut new_stack(ferrocl_frontend::STACK_BYTES)?, || contain_panic(work))
}

fn new_stack(bytes: usize) -> Result<DefaultStack> {
    DefaultStack::new(bytes)
        .map_err(|cause| error!(CL_OUT_OF_HOST_MEMORY, "cannot allocate a stack: {cause}"))
}

/// Room for C's `fenv_t` on any target.
#[repr(C)]
#[derive(Default)]
struct FloatEnvironment([u64; 8]);

unsafe extern "C" {
    fn fegetenv(environment: *mut FloatEnvironment) -> c_int;
    fn fesetenv(environment: *const FloatEnvironment) -> c_int;
}

/// C's `FE_DFL_ENV`: round to nearest, keep denormals, trap nothing.
const DEFAULT_ENVIRONMENT: *const FloatEnvironment = usize::MAX as _;

fn on_stack<T>(stack: &mut DefaultStack, work: impl FnOnce() -> T) -> T {
    in_default_environment(|| corosensei::on_stack(stack, work))
}

/// Keeps the host's rounding mode and floating-point traps away from `work`.
pub fn in_default_environment<T>(work: impl FnOnce() -> T) -> T {
    let mut host = FloatEnvironment::default();
    // SAFETY: `host` is large enough, and the default environment is the one that Rust assumes.
    unsafe {
        fegetenv(&mut host);
        fesetenv(DEFAULT_ENVIRONMENT);
    }
    let result = work();
    // SAFETY: this is the environment that the thread came with.
    unsafe { fesetenv(&host) };
    result
}

/// Flushes denormal results to zero until the end of this call of [`run_kernels`], which spares x86 CPUs their
/// slow path. Denormal operands are left as they are, so that conversions from `half` stay exact.
pub fn flush_denormals() {
    #[cfg(target_arch = "x86_64")]
    {
        const DEFAULT_AND_FLUSH: u32 = 0x1F80 | 0x8000;
        // SAFETY: only kernels that allow it run before `on_stack` restores the environment.
        unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &DEFAULT_AND_FLUSH, options(nostack, readonly)) };
    }
}
