//! Buffers, and the commands on them.

use ferrocl_runtime::memory::Pitches;

use super::memory::{copy, map, pattern, request, transfer};
use super::prelude::*;

#[apply(create!)]
fn clCreateBuffer(
    context: Ref<Context>,
    flags: cl_mem_flags,
    size: usize,
    host: InMut<c_void>,
) -> Result<Ref<Memory>> {
    request(context, Vec::new(), flags, host)?.buffer(size)
}

#[apply(create!)]
fn clCreateBufferWithProperties(
    context: Ref<Context>,
    properties: In<cl_mem_properties>,
    flags: cl_mem_flags,
    size: usize,
    host: InMut<c_void>,
) -> Result<Ref<Memory>> {
    request(context, properties.properties(), flags, host)?.buffer(size)
}

#[apply(create!)]
fn clCreateSubBuffer(
    buffer: Ref<Memory>,
    flags: cl_mem_flags,
    kind: cl_buffer_create_type,
    region: In<c_void>,
) -> Result<Ref<Memory>> {
    require!(kind == CL_BUFFER_CREATE_TYPE_REGION, CL_INVALID_VALUE, "{kind:#x} is not a type of sub-buffer");
    let cl_buffer_region { origin, size } = region.cast().required("the region")?;
    buffer.sub_buffer(flags, origin, size)
}

#[apply(enqueue!)]
fn clEnqueueReadBuffer(
    _queue: Ref<Queue>,
    buffer: Ref<Memory>,
    blocking: bool,
    offset: usize,
    size: usize,
    host: InMut<c_void>,
) -> Result<Command> {
    transfer(CL_COMMAND_READ_BUFFER, blocking, buffer.range(offset, size)?, host.0.range(size)?)
}

#[apply(enqueue!)]
fn clEnqueueWriteBuffer(
    _queue: Ref<Queue>,
    buffer: Ref<Memory>,
    blocking: bool,
    offset: usize,
    size: usize,
    host: In<c_void>,
) -> Result<Command> {
    transfer(CL_COMMAND_WRITE_BUFFER, blocking, host.range(size)?, buffer.range(offset, size)?)
}

#[apply(enqueue!)]
fn clEnqueueCopyBuffer(
    _queue: Ref<Queue>,
    source: Ref<Memory>,
    target: Ref<Memory>,
    from: usize,
    to: usize,
    size: usize,
) -> Result<Command> {
    copy(CL_COMMAND_COPY_BUFFER, source.range(from, size)?, target.range(to, size)?)
}

#[apply(enqueue!)]
fn clEnqueueFillBuffer(
    _queue: Ref<Queue>,
    buffer: Ref<Memory>,
    bytes: In<c_void>,
    pattern_size: usize,
    offset: usize,
    size: usize,
) -> Result<Command> {
    let region = buffer.range(offset, size)?;
    Ok(region.fill(pattern(bytes, pattern_size, offset, size)?).command(CL_COMMAND_FILL_BUFFER))
}

/// Checks the pitches of a rectangle, whose slices must be whole rows.
fn pitches(row: usize, slice: usize, shape: [usize; 3]) -> Result<Pitches> {
    require!(!shape.contains(&0), CL_INVALID_VALUE, "the region is empty");
    let pitches = Pitches::new(row, slice, shape)?;
    require!(
        slice.is_multiple_of(pitches.row),
        CL_INVALID_VALUE,
        "the slice pitch {slice} is not in whole rows"
    );
    Ok(pitches)
}

#[apply(enqueue!)]
fn clEnqueueReadBufferRect(
    _queue: Ref<Queue>,
    buffer: Ref<Memory>,
    blocking: bool,
    origin: [usize; 3],
    host_origin: [usize; 3],
    shape: [usize; 3],
    row: usize,
    slice: usize,
    host_row: usize,
    host_slice: usize,
    host: InMut<c_void>,
) -> Result<Command> {
    let source = buffer.rectangle(origin, shape, pitches(row, slice, shape)?)?;
    let target = host.0.region(host_origin, shape, pitches(host_row, host_slice, shape)?)?;
    transfer(CL_COMMAND_READ_BUFFER_RECT, blocking, source, target)
}

#[apply(enqueue!)]
fn clEnqueueWriteBufferRect(
    _queue: Ref<Queue>,
    buffer: Ref<Memory>,
    blocking: bool,
    origin: [usize; 3],
    host_origin: [usize; 3],
    shape: [usize; 3],
    row: usize,
    slice: usize,
    host_row: usize,
    host_slice: usize,
    host: In<c_void>,
) -> Result<Command> {
    let source = host.region(host_origin, shape, pitches(host_row, host_slice, shape)?)?;
    let target = buffer.rectangle(origin, shape, pitches(row, slice, shape)?)?;
    transfer(CL_COMMAND_WRITE_BUFFER_RECT, blocking, source, target)
}

#[apply(enqueue!)]
fn clEnqueueCopyBufferRect(
    _queue: Ref<Queue>,
    source: Ref<Memory>,
    target: Ref<Memory>,
    from: [usize; 3],
    to: [usize; 3],
    shape: [usize; 3],
    source_row: usize,
    source_slice: usize,
    target_row: usize,
    target_slice: usize,
) -> Result<Command> {
    let (reading, writing) =
        (pitches(source_row, source_slice, shape)?, pitches(target_row, target_slice, shape)?);
    require!(
        source != target || reading.row == writing.row || reading.slice == writing.slice,
        CL_INVALID_VALUE,
        "a copy within one buffer cannot change both pitches"
    );
    copy(
        CL_COMMAND_COPY_BUFFER_RECT,
        source.rectangle(from, shape, reading)?,
        target.rectangle(to, shape, writing)?,
    )
}

#[apply(create!)]
fn clEnqueueMapBuffer(
    queue: Ref<Queue>,
    buffer: Ref<Memory>,
    blocking: bool,
    flags: cl_map_flags,
    offset: usize,
    size: usize,
    count: cl_uint,
    wait_list: In<cl_event>,
    event: Out<cl_event>,
) -> Result<*mut c_void> {
    require!(size > 0, CL_INVALID_VALUE, "the size is zero");
    let submission = Submission::new(queue, count, wait_list, event)?;
    map(submission, CL_COMMAND_MAP_BUFFER, blocking, flags, &buffer, buffer.range(offset, size)?)
}
