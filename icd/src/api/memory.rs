//! What buffers and images have in common.

use ferrocl_runtime::memory::{HostAccess, Region, Request};

use super::prelude::*;

pub fn request(
    context: Ref<Context>,
    properties: Vec<cl_mem_properties>,
    flags: cl_mem_flags,
    host: InMut<c_void>,
) -> Result<Request> {
    require!(
        properties.len() <= 1,
        CL_INVALID_PROPERTY,
        "a memory object has no property {:#x}",
        properties[0]
    );
    // SAFETY: the application has promised that the pointer is null or covers the object.
    unsafe { Request::new(context, properties, flags, host.0.address() as *mut u8) }
}

/// A copy to or from the host.
pub fn transfer(kind: cl_command_type, blocking: bool, source: Region, target: Region) -> Result<Command> {
    source.check_host_access(HostAccess::READ)?;
    target.check_host_access(HostAccess::WRITE)?;
    Ok(source.copy_to(target).command(kind).blocking(blocking))
}

/// A copy within the device's memory.
pub fn copy(kind: cl_command_type, source: Region, target: Region) -> Result<Command> {
    source.check_apart(&target)?;
    Ok(source.copy_to(target).command(kind))
}

pub fn map(
    submission: Submission,
    kind: cl_command_type,
    blocking: bool,
    flags: cl_map_flags,
    memory: &Ref<Memory>,
    region: Region,
) -> Result<*mut c_void> {
    let access = HostAccess::of_map(flags)?;
    region.check_host_access(access)?;
    submission.submit(Work::nothing().using([memory.clone()]).command(kind).blocking(blocking))?;
    memory.note_map(&region, access);
    Ok(region.address() as *mut c_void)
}

/// The bytes of a fill's pattern, of which the fill's start and size must be multiples.
pub fn pattern(pattern: In<c_void>, pattern_size: usize, start: usize, size: usize) -> Result<Vec<u8>> {
    require!(
        pattern_size.is_power_of_two() && pattern_size <= 128,
        CL_INVALID_VALUE,
        "no type has {pattern_size} bytes"
    );
    require!(
        (start | size).is_multiple_of(pattern_size),
        CL_INVALID_VALUE,
        "the start and the size must be multiples of the pattern's {pattern_size} bytes"
    );
    let bytes = pattern.cast::<u8>().slice(pattern_size).map(|bytes| bytes.into_owned());
    bytes.ok_or_else(|| error!(CL_INVALID_VALUE, "the pattern is null"))
}

pub fn check_migration(flags: cl_mem_migration_flags) -> Result<()> {
    let known = CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
    require!(flags & !known == 0, CL_INVALID_VALUE, "{flags:#x} are not the flags of a migration");
    Ok(())
}

#[apply(enqueue!)]
fn clEnqueueUnmapMemObject(queue: Ref<Queue>, memory: Ref<Memory>, mapped: UserData) -> Result<Command> {
    queue.context.check_same(&memory.context, "memory object")?;
    memory.note_unmap(mapped.0)?;
    Ok(Work::nothing().using([memory]).command(CL_COMMAND_UNMAP_MEM_OBJECT))
}

#[apply(enqueue!)]
fn clEnqueueMigrateMemObjects(
    _queue: Ref<Queue>,
    count: cl_uint,
    objects: In<cl_mem>,
    flags: cl_mem_migration_flags,
) -> Result<Command> {
    check_migration(flags)?;
    Ok(Work::nothing().using(objects.some_objects(count)?).command(CL_COMMAND_MIGRATE_MEM_OBJECTS))
}

#[apply(status!)]
fn clSetMemObjectDestructorCallback(memory: Ref<Memory>, callback: Notify, data: UserData) -> Result<()> {
    callback.required()?;
    memory.destructors.push(callback.bind(memory.handle(), data));
    Ok(())
}

#[apply(query!)]
fn clGetMemObjectInfo(memory: Ref<Memory>, name: cl_mem_info) -> Result<Info> {
    answer! { name;
        CL_MEM_TYPE => memory.image.map_or(CL_MEM_OBJECT_BUFFER, |image| image.kind),
        CL_MEM_FLAGS => memory.flags,
        CL_MEM_SIZE => memory.size,
        CL_MEM_HOST_PTR => if memory.flags & CL_MEM_USE_HOST_PTR == 0 { 0 } else { memory.address() },
        CL_MEM_MAP_COUNT => memory.map_count() as u32,
        CL_MEM_REFERENCE_COUNT => memory.references(),
        CL_MEM_CONTEXT => memory.context,
        CL_MEM_ASSOCIATED_MEMOBJECT => memory.parent().map(|(parent, _)| parent),
        CL_MEM_OFFSET => memory.parent().map_or(0, |(_, offset)| offset),
        CL_MEM_USES_SVM_POINTER => memory.is_shared,
        CL_MEM_PROPERTIES => memory.properties,
    }
}
