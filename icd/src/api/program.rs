//! Programs. A build is over when its call returns, even one that has a callback.

use ferrocl_runtime::program::Binary;

use super::prelude::*;

#[apply(create!)]
fn clCreateProgramWithSource(
    context: Ref<Context>,
    count: cl_uint,
    strings: InMut<*const c_char>,
    lengths: In<usize>,
) -> Result<Ref<Program>> {
    strings.0.full_list(count, "strings")?;
    let (lengths, mut source) = (lengths.slice(count as usize).unwrap_or_default(), Vec::new());
    for (index, string) in strings.0.pointers(count, "strings")?.iter().enumerate() {
        let bytes = string.cast::<u8>();
        let text = match lengths.get(index) {
            None | Some(0) => string.bytes().map(Into::into),
            Some(&length) => bytes.slice(length),
        };
        let text = text.ok_or_else(|| error!(CL_INVALID_VALUE, "string {index} is null"))?;
        // Lengths often count the terminator.
        source
            .extend_from_slice(&text[..text.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]);
    }
    Ok(Program::from_source(context, source))
}

pub fn devices_of(context: &Context, count: cl_uint, devices: In<cl_device_id>) -> Result<Vec<Ref<Device>>> {
    let devices = devices.some_objects(count)?;
    devices.iter().try_for_each(|device| context.check_device(device))?;
    Ok(devices)
}

#[apply(create!)]
fn clCreateProgramWithBinary(
    context: Ref<Context>,
    count: cl_uint,
    devices: In<cl_device_id>,
    lengths: In<usize>,
    binaries: InMut<*const u8>,
    statuses: Out<cl_int>,
) -> Result<Ref<Program>> {
    let devices = devices_of(&context, count, devices)?;
    let (lengths, binaries) = (lengths.list(count, "lengths")?, binaries.0.pointers(count, "binaries")?);
    let read =
        |(binary, &length): (&In<u8>, _)| Binary::from_bytes(&binary.slice(length).unwrap_or_default());
    let binaries: Vec<_> = binaries.iter().zip(lengths.iter()).map(read).collect();
    statuses.set_all(
        binaries.iter().map(|binary| binary.as_ref().map_or_else(|error| error.code, |_| CL_SUCCESS)),
    );
    let mut binaries = binaries.into_iter().collect::<Result<Vec<_>>>()?;
    Ok(Program::from_binary(context, &devices, binaries.swap_remove(0)))
}

/// Calls back if the compiler ran, whatever it made of the source.
fn conclude(program: &Ref<Program>, outcome: &Result<()>, callback: Notify, data: UserData) {
    let code = outcome.as_ref().map_or_else(|error| error.code, |()| CL_SUCCESS);
    if matches!(
        code,
        CL_SUCCESS | CL_BUILD_PROGRAM_FAILURE | CL_COMPILE_PROGRAM_FAILURE | CL_LINK_PROGRAM_FAILURE
    ) {
        callback.bind(program.handle(), data)();
    }
}

#[apply(status!)]
fn clBuildProgram(
    program: Ref<Program>,
    count: cl_uint,
    devices: In<cl_device_id>,
    options: In<c_char>,
    callback: Notify,
    data: UserData,
) -> Result<()> {
    callback.optional(data)?;
    let outcome = program.build(&devices.objects(count)?, &options.text().unwrap_or_default());
    conclude(&program, &outcome, callback, data);
    outcome
}

#[apply(status!)]
fn clCompileProgram(
    program: Ref<Program>,
    count: cl_uint,
    devices: In<cl_device_id>,
    options: In<c_char>,
    header_count: cl_uint,
    headers: In<cl_program>,
    names: InMut<*const c_char>,
    callback: Notify,
    data: UserData,
) -> Result<()> {
    callback.optional(data)?;
    let named = |(name, header): (In<c_char>, Ref<Program>)| {
        Ok((
            name.text().ok_or_else(|| error!(CL_INVALID_VALUE, "a header's name is null"))?.into_owned(),
            header,
        ))
    };
    let names = names.0.pointers(header_count, "header names")?;
    let headers =
        names.into_iter().zip(headers.objects(header_count)?).map(named).collect::<Result<Vec<_>>>()?;
    let outcome = program.compile(&devices.objects(count)?, &options.text().unwrap_or_default(), &headers);
    conclude(&program, &outcome, callback, data);
    outcome
}

#[apply(create!)]
fn clLinkProgram(
    context: Ref<Context>,
    count: cl_uint,
    devices: In<cl_device_id>,
    options: In<c_char>,
    input_count: cl_uint,
    inputs: In<cl_program>,
    callback: Notify,
    data: UserData,
) -> Result<(cl_program, Result<()>)> {
    callback.optional(data)?;
    let (devices, inputs) = (devices.objects(count)?, inputs.some_objects(input_count)?);
    let (program, outcome) = Program::link(context, &devices, &options.text().unwrap_or_default(), &inputs)?;
    let handle = program.clone().retain();
    conclude(&program, &outcome, callback, data);
    Ok((handle, outcome))
}

fn binaries(program: &Program) -> Result<Vec<Vec<u8>>> {
    let bytes =
        |device| Ok(program.build_for(device)?.binary.map(|binary| binary.to_bytes()).unwrap_or_default());
    program.devices.iter().map(bytes).collect()
}

#[apply(query!)]
fn clGetProgramInfo(program: Ref<Program>, name: cl_program_info) -> Result<Info> {
    if name == CL_PROGRAM_BINARIES {
        return binaries(&program).map(Info::Indirect);
    }
    answer! { name;
        CL_PROGRAM_REFERENCE_COUNT => program.references(),
        CL_PROGRAM_CONTEXT => program.context,
        CL_PROGRAM_NUM_DEVICES => program.devices.len() as u32,
        CL_PROGRAM_DEVICES => program.devices,
        CL_PROGRAM_SOURCE => [program.source.as_deref().unwrap_or_default(), &[0]],
        CL_PROGRAM_IL => [0u8; 0],
        CL_PROGRAM_BINARY_SIZES => binaries(&program)?.iter().map(Vec::len).collect::<Vec<_>>(),
        CL_PROGRAM_NUM_KERNELS => program.executable()?.kernel_names().len(),
        CL_PROGRAM_KERNEL_NAMES => program.executable()?.kernel_names().join(";"),
        CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT =>
            program.executable().map(|_| false)?,
    }
}

#[apply(query!)]
fn clGetProgramBuildInfo(
    program: Ref<Program>,
    device: Ref<Device>,
    name: cl_program_build_info,
) -> Result<Info> {
    let build = program.build_for(&device)?;
    answer! { name;
        CL_PROGRAM_BUILD_STATUS => build.status,
        CL_PROGRAM_BUILD_OPTIONS => build.options,
        CL_PROGRAM_BUILD_LOG => build.log,
        CL_PROGRAM_BINARY_TYPE => build.binary.map_or(CL_PROGRAM_BINARY_TYPE_NONE, |binary| binary.kind()),
        CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE =>
            program.executable().map_or(0, |executable| executable.global_variable_bytes()),
    }
}
