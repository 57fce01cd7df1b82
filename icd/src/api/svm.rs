//! Shared virtual memory.

use ferrocl_runtime::memory::HostAccess;

use super::memory::{check_migration, copy, pattern};
use super::prelude::*;
use crate::entry::export;

#[apply(pointer!)]
fn clSVMAlloc(
    context: Ref<Context>,
    flags: cl_svm_mem_flags,
    size: usize,
    align: cl_uint,
) -> Result<*mut c_void> {
    Ok(context.shared_memory.allocate(flags, size, align as usize)?.cast())
}

export!(
    [fn clSVMFree(context: Ref<Context>, pointer: UserData) -> Result<()> { context.shared_memory.free(pointer.0) }]
    () -> (), |call, run| _ = call.status(run)
);

type Free = Callback<unsafe extern "C" fn(cl_command_queue, cl_uint, *mut *mut c_void, *mut c_void)>;

#[apply(enqueue!)]
fn clEnqueueSVMFree(
    queue: Ref<Queue>,
    count: cl_uint,
    pointers: InMut<*mut c_void>,
    free: Free,
    data: UserData,
) -> Result<Command> {
    let mut addresses = pointers.0.cast::<usize>().list(count, "pointers")?.into_owned();
    let handle = UserData(queue.handle() as usize);
    let work = Work::new(None, move |queue| match free.0 {
        Some(free) => {
            // SAFETY: the application has promised a function of this type, and the list has `count` pointers.
            unsafe { free(handle.pointer(), count, addresses.as_mut_ptr().cast(), data.pointer()) };
            Ok(())
        }
        None => addresses.iter().try_for_each(|&address| queue.context.shared_memory.free(address)),
    });
    Ok(work.command(CL_COMMAND_SVM_FREE))
}

#[apply(enqueue!)]
fn clEnqueueSVMMemcpy(
    _queue: Ref<Queue>,
    blocking: bool,
    target: InMut<c_void>,
    source: In<c_void>,
    size: usize,
) -> Result<Command> {
    Ok(copy(CL_COMMAND_SVM_MEMCPY, source.range(size)?, target.0.range(size)?)?.blocking(blocking))
}

#[apply(enqueue!)]
fn clEnqueueSVMMemFill(
    _queue: Ref<Queue>,
    target: InMut<c_void>,
    bytes: In<c_void>,
    pattern_size: usize,
    size: usize,
) -> Result<Command> {
    let pattern = pattern(bytes, pattern_size, target.0.address(), size)?;
    Ok(target.0.range(size)?.fill(pattern).command(CL_COMMAND_SVM_MEMFILL))
}

#[apply(enqueue!)]
fn clEnqueueSVMMap(
    _queue: Ref<Queue>,
    blocking: bool,
    flags: cl_map_flags,
    pointer: UserData,
    size: usize,
) -> Result<Command> {
    require!(pointer.0 != 0 && size > 0, CL_INVALID_VALUE, "the pointer is null, or the size zero");
    HostAccess::of_map(flags)?;
    Ok(Work::nothing().command(CL_COMMAND_SVM_MAP).blocking(blocking))
}

#[apply(enqueue!)]
fn clEnqueueSVMUnmap(_queue: Ref<Queue>, pointer: UserData) -> Result<Command> {
    require!(pointer.0 != 0, CL_INVALID_VALUE, "the pointer is null");
    Ok(Work::nothing().command(CL_COMMAND_SVM_UNMAP))
}

#[apply(enqueue!)]
fn clEnqueueSVMMigrateMem(
    queue: Ref<Queue>,
    count: cl_uint,
    pointers: InMut<*const c_void>,
    sizes: In<usize>,
    flags: cl_mem_migration_flags,
) -> Result<Command> {
    check_migration(flags)?;
    let sizes = sizes.slice(count as usize).unwrap_or_default();
    for (index, &pointer) in pointers.0.full_list(count, "pointers")?.iter().enumerate() {
        let fits =
            queue.context.shared_memory.can_hold(pointer as usize, sizes.get(index).copied().unwrap_or(0));
        require!(
            fits && !pointer.is_null(),
            CL_INVALID_VALUE,
            "range {index} is null, or runs past its allocation"
        );
    }
    Ok(Work::nothing().command(CL_COMMAND_SVM_MIGRATE_MEM))
}
