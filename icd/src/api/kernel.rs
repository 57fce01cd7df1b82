//! Kernels, and launching them.

use ferrocl_runtime::device::SUB_GROUP_SIZE;
use ferrocl_runtime::kernel::{ArgKind, Argument, ImageAccess, NdRange, RangeRequest, Space};
use ferrocl_runtime::program::Explanation;

use super::prelude::*;

#[apply(create!)]
fn clCreateKernel(program: Ref<Program>, name: In<c_char>) -> Result<Ref<Kernel>> {
    Kernel::new(program, &name.text().ok_or_else(|| error!(CL_INVALID_VALUE, "the name is null"))?)
}

#[apply(status!)]
fn clCreateKernelsInProgram(
    program: Ref<Program>,
    room: cl_uint,
    list: Out<cl_kernel>,
    count: Out<cl_uint>,
) -> Result<()> {
    let executable = program.executable()?;
    let kernels = executable.kernel_names().into_iter().map(|name| Kernel::new(program.clone(), name));
    list.set_new(room, count, kernels.collect::<Result<_>>()?)
}

#[apply(create!)]
fn clCloneKernel(kernel: Ref<Kernel>) -> Result<Ref<Kernel>> {
    kernel.duplicate()
}

#[apply(status!)]
fn clSetKernelArg(kernel: Ref<Kernel>, index: cl_uint, size: usize, value: In<c_void>) -> Result<()> {
    let parameter = kernel.parameter(index as usize)?;
    let (kind, name) = (parameter.kind, &parameter.name);
    let wanted = if kind == ArgKind::Value { parameter.size as usize } else { size_of::<cl_mem>() };
    require!(
        kind == ArgKind::Local || size == wanted,
        CL_INVALID_ARG_SIZE,
        "`{name}` takes {wanted} bytes, not {size}"
    );
    let (bytes, handle) = (value.cast::<u8>(), value.cast::<*mut c_void>());
    let contents;
    let argument = match (kind, value.is_null()) {
        (ArgKind::Local, true) => Argument::Local(size),
        (ArgKind::Local, false) => {
            refuse!(CL_INVALID_ARG_VALUE, "`{name}` is in local memory, and takes only a size")
        }
        (ArgKind::Pointer(_), _) | (ArgKind::Image { .. }, false) => Argument::Memory(handle.object()?),
        (ArgKind::Sampler, _) => {
            Argument::Sampler(handle.object()?.ok_or_else(|| error!(CL_INVALID_SAMPLER, "`{name}` is null"))?)
        }
        (ArgKind::Value, false) => {
            contents = bytes.slice(size).unwrap_or_default();
            Argument::Value(&contents)
        }
        (_, true) => refuse!(CL_INVALID_ARG_VALUE, "the pointer to the value of `{name}` is null"),
    };
    kernel.set_argument(index as usize, argument)
}

#[apply(status!)]
fn clSetKernelArgSVMPointer(kernel: Ref<Kernel>, index: cl_uint, pointer: In<c_void>) -> Result<()> {
    kernel.set_argument(index as usize, Argument::Address(pointer.address()))
}

#[apply(status!)]
fn clSetKernelExecInfo(
    kernel: Ref<Kernel>,
    name: cl_kernel_exec_info,
    size: usize,
    value: In<c_void>,
) -> Result<()> {
    let is_valid = match name {
        CL_KERNEL_EXEC_INFO_SVM_PTRS => {
            size.is_multiple_of(size_of::<usize>()) && (size == 0 || !value.is_null())
        }
        CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => size == size_of::<cl_bool>() && !value.is_null(),
        _ => false,
    };
    require!(is_valid, CL_INVALID_VALUE, "{name:#x} is not a setting that takes this value of {size} bytes");
    kernel.allow_other_memory();
    Ok(())
}

#[apply(query!)]
fn clGetKernelInfo(kernel: Ref<Kernel>, name: cl_kernel_info) -> Result<Info> {
    answer! { name;
        CL_KERNEL_FUNCTION_NAME => kernel.signature().name,
        CL_KERNEL_NUM_ARGS => kernel.signature().args.len() as u32,
        CL_KERNEL_REFERENCE_COUNT => kernel.references(),
        CL_KERNEL_CONTEXT => kernel.context(),
        CL_KERNEL_PROGRAM => kernel.program,
        CL_KERNEL_ATTRIBUTES => kernel.signature().attributes,
    }
}

#[apply(query!)]
fn clGetKernelArgInfo(kernel: Ref<Kernel>, index: cl_uint, name: cl_kernel_arg_info) -> Result<Info> {
    let parameter = kernel.parameter(index as usize)?;
    require!(
        kernel.program.describes_arguments(),
        CL_KERNEL_ARG_INFO_NOT_AVAILABLE,
        "the program was built without -cl-kernel-arg-info"
    );
    let qualifiers = [
        (parameter.is_const, CL_KERNEL_ARG_TYPE_CONST),
        (parameter.is_restrict, CL_KERNEL_ARG_TYPE_RESTRICT),
        (parameter.is_volatile, CL_KERNEL_ARG_TYPE_VOLATILE),
    ];
    answer! { name;
        CL_KERNEL_ARG_NAME => parameter.name,
        CL_KERNEL_ARG_TYPE_NAME => parameter.type_name,
        CL_KERNEL_ARG_TYPE_QUALIFIER => qualifiers.iter().map(|&(has, bit)| if has { u64::from(bit) } else { 0 }).sum::<u64>(),
        CL_KERNEL_ARG_ADDRESS_QUALIFIER => match parameter.kind {
            ArgKind::Pointer(Space::Constant) => CL_KERNEL_ARG_ADDRESS_CONSTANT,
            ArgKind::Pointer(_) | ArgKind::Image { .. } => CL_KERNEL_ARG_ADDRESS_GLOBAL,
            ArgKind::Local => CL_KERNEL_ARG_ADDRESS_LOCAL,
            ArgKind::Value | ArgKind::Sampler => CL_KERNEL_ARG_ADDRESS_PRIVATE,
        },
        CL_KERNEL_ARG_ACCESS_QUALIFIER => match parameter.kind {
            ArgKind::Image { access: ImageAccess::ReadOnly, .. } => CL_KERNEL_ARG_ACCESS_READ_ONLY,
            ArgKind::Image { access: ImageAccess::WriteOnly, .. } => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
            ArgKind::Image { access: ImageAccess::ReadWrite, .. } => CL_KERNEL_ARG_ACCESS_READ_WRITE,
            _ => CL_KERNEL_ARG_ACCESS_NONE,
        },
    }
}

/// The device that a query is about, which may be left out if there is only one.
fn device_of(kernel: &Kernel, device: Option<Ref<Device>>) -> Result<Ref<Device>> {
    match (device, &kernel.program.devices[..]) {
        (Some(device), _) => kernel.program.check_device(&device).map(|()| device),
        (None, [only]) => Ok(only.clone()),
        (None, _) => refuse!(CL_INVALID_DEVICE, "the kernel has several devices, so one must be named"),
    }
}

#[apply(query!)]
fn clGetKernelWorkGroupInfo(
    kernel: Ref<Kernel>,
    device: Option<Ref<Device>>,
    name: cl_kernel_work_group_info,
) -> Result<Info> {
    let device = device_of(&kernel, device)?;
    answer! { name;
        CL_KERNEL_WORK_GROUP_SIZE => device.max_work_group_size,
        CL_KERNEL_COMPILE_WORK_GROUP_SIZE => kernel.required_group_size().unwrap_or_default(),
        CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => device.preferred_group_multiple(),
        CL_KERNEL_LOCAL_MEM_SIZE => kernel.local_bytes(),
        CL_KERNEL_PRIVATE_MEM_SIZE => kernel.private_bytes(),
    }
}

/// Exports `clGetKernelSubGroupInfo`, one of whose answers is as long as the room for it.
macro_rules! sized_query {
    ($($function:tt)*) => {
        crate::entry::export!([$($function)*] (value: *mut c_void, size: *mut usize) -> cl_int, |call, run| {
            call.status(|| run().and_then(|(info, room)| info.deliver(room, Out::new(value.cast()), Out::new(size))))
        });
    };
}

#[apply(sized_query!)]
fn clGetKernelSubGroupInfo(
    kernel: Ref<Kernel>,
    device: Option<Ref<Device>>,
    name: cl_kernel_sub_group_info,
    input_size: usize,
    input: In<c_void>,
    room: usize,
) -> Result<(Info, usize)> {
    const WORD: usize = size_of::<usize>();
    let (limit, input) = (device_of(&kernel, device)?.max_work_group_size, input.cast::<usize>());
    let product = |most: usize| -> Result<usize> {
        let is_valid = input_size.is_multiple_of(WORD) && (1..=most).contains(&(input_size / WORD));
        let sizes = input.slice(input_size / WORD).filter(|_| is_valid);
        let sizes =
            sizes.ok_or_else(|| error!(CL_INVALID_VALUE, "the input is not from 1 to {most} sizes"))?;
        Ok(sizes.iter().fold(1, |items, &side| side.saturating_mul(items)))
    };
    let local_size_for = |count: usize| {
        let size = kernel.required_group_size().unwrap_or([count.saturating_mul(SUB_GROUP_SIZE), 1, 1]);
        let items: usize = size.iter().product();
        let is_possible = (1..=limit).contains(&items) && items.div_ceil(SUB_GROUP_SIZE) == count;
        let dimensions = if room == 0 { 3 } else { (room / WORD).clamp(1, 3) };
        (if is_possible { size } else { [0; 3] })[..dimensions].to_vec()
    };
    let info = answer! { name;
        CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => product(3)?.min(SUB_GROUP_SIZE),
        CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => product(3)?.div_ceil(SUB_GROUP_SIZE),
        CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => local_size_for(product(1)?),
        CL_KERNEL_MAX_NUM_SUB_GROUPS => limit.div_ceil(SUB_GROUP_SIZE),
        CL_KERNEL_COMPILE_NUM_SUB_GROUPS => 0usize,
    };
    Ok((info?, room))
}

/// Passes on the sizes of a launch. Since OpenCL 2.1, a null global size is an empty range.
fn with_range<T>(
    dimensions: cl_uint,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
    then: impl FnOnce(RangeRequest) -> Result<T>,
) -> Result<T> {
    require!(
        (1..=3).contains(&dimensions),
        CL_INVALID_WORK_DIMENSION,
        "a range cannot have {dimensions} dimensions"
    );
    let [offset, global, local] = [&offset, &global, &local].map(|sizes| sizes.slice(dimensions as usize));
    let global = global.as_deref().unwrap_or(&[0; 3][..dimensions as usize]);
    then(RangeRequest { offset: offset.as_deref(), global, local: local.as_deref() })
}

#[apply(enqueue!)]
fn clEnqueueNDRangeKernel(
    queue: Ref<Queue>,
    kernel: Ref<Kernel>,
    dimensions: cl_uint,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
) -> Result<Command> {
    Ok(with_range(dimensions, offset, global, local, |range| kernel.launch(&queue, range))?
        .command(CL_COMMAND_NDRANGE_KERNEL))
}

#[apply(enqueue!)]
fn clEnqueueTask(queue: Ref<Queue>, kernel: Ref<Kernel>) -> Result<Command> {
    Ok(kernel
        .launch(&queue, RangeRequest { offset: None, global: &[1], local: Some(&[1]) })?
        .command(CL_COMMAND_TASK))
}

#[apply(status!)]
fn clGetKernelSuggestedLocalWorkSizeKHR(
    queue: Ref<Queue>,
    kernel: Ref<Kernel>,
    dimensions: cl_uint,
    offset: In<usize>,
    global: In<usize>,
    local: Out<usize>,
) -> Result<()> {
    queue.context.check_same(kernel.context(), "kernel")?;
    require!(!local.is_null(), CL_INVALID_VALUE, "the result is null");
    with_range(dimensions, offset, global, In::NOTHING, |range| {
        require!(!range.global.contains(&0), CL_INVALID_GLOBAL_WORK_SIZE, "the global size is null or zero");
        let chosen = NdRange::new(&kernel, &queue.device, range)?.local;
        local.set_all(chosen[..dimensions as usize].iter().map(|&side| side as usize));
        Ok(())
    })
}

#[apply(enqueue!)]
fn clEnqueueNativeKernel(
    _queue: Ref<Queue>,
    function: Callback<unsafe extern "C" fn(*mut c_void)>,
    arguments: InMut<c_void>,
    size: usize,
    count: cl_uint,
    buffers: In<cl_mem>,
    places: InMut<*const c_void>,
) -> Result<Command> {
    let (function, arguments) = (function.required()?, arguments.0.cast::<u8>());
    require!(arguments.is_null() == (size == 0), CL_INVALID_VALUE, "the arguments and their size disagree");
    let (places, buffers) = (places.0.list(count, "places")?, buffers.objects::<Memory>(count)?);
    let mut bytes = arguments.slice(size).unwrap_or_default().into_owned();
    for (buffer, &place) in buffers.iter().zip(places.iter()) {
        buffer.range(0, buffer.size)?.note_write();
        let slot = bytes
            .get_mut((place as usize).wrapping_sub(arguments.address())..)
            .and_then(<[u8]>::first_chunk_mut);
        *slot.ok_or_else(|| error!(CL_INVALID_VALUE, "a buffer's place is not in the arguments"))? =
            buffer.address().to_ne_bytes();
    }
    let work = Work::new(None, move |_| {
        // SAFETY: the application has promised a function that takes a copy of its arguments. They come from
        // malloc, and so are aligned for any struct of their size.
        unsafe { function(if size == 0 { std::ptr::null_mut() } else { bytes.as_mut_ptr().cast() }) };
        Ok(())
    });
    Ok(work.using(buffers).command(CL_COMMAND_NATIVE_KERNEL))
}

/// Ferrocl's own query: a kernel's IR, assembly or report, for a local size or, if that is null, for any.
#[apply(query!)]
fn clExplainKernelFERROCL(kernel: Ref<Kernel>, what: cl_uint, local: In<[usize; 3]>) -> Result<Info> {
    let explain = |what| kernel.explain(what, local.get());
    answer! { what;
        0 => explain(Explanation::ScalarIr)?,
        1 => explain(Explanation::WideIr)?,
        2 => explain(Explanation::Assembly)?,
        3 => explain(Explanation::Vectorisation)?,
    }
}
