//! Optional parts of OpenCL 3.0 that Ferrocl lacks, refused as the specification says.

use super::prelude::*;
use super::program::devices_of;

#[apply(create!)]
fn clCreateProgramWithIL(_context: Ref<Context>, _il: In<c_void>, _size: usize) -> Result<Ref<Program>> {
    refuse!(CL_INVALID_OPERATION, "SPIR-V is not supported")
}

#[apply(status!)]
fn clSetProgramSpecializationConstant(
    _program: Ref<Program>,
    _id: cl_uint,
    _size: usize,
    _value: In<c_void>,
) -> Result<()> {
    refuse!(CL_INVALID_OPERATION, "SPIR-V is not supported")
}

#[apply(create!)]
fn clCreateProgramWithBuiltInKernels(
    context: Ref<Context>,
    count: cl_uint,
    devices: In<cl_device_id>,
    _names: In<c_char>,
) -> Result<Ref<Program>> {
    devices_of(&context, count, devices)?;
    refuse!(CL_INVALID_VALUE, "there are no built-in kernels")
}

#[apply(status!)]
fn clSetProgramReleaseCallback(_program: Ref<Program>, _callback: Notify, _data: UserData) -> Result<()> {
    refuse!(CL_INVALID_OPERATION, "programs have no destructors")
}

#[apply(create!)]
fn clCreatePipe(
    _context: Ref<Context>,
    _flags: cl_mem_flags,
    _packet_size: cl_uint,
    _packets: cl_uint,
    _properties: In<cl_pipe_properties>,
) -> Result<Ref<Memory>> {
    refuse!(CL_INVALID_OPERATION, "pipes are not supported")
}

#[apply(query!)]
fn clGetPipeInfo(_pipe: Ref<Memory>, _name: cl_pipe_info) -> Result<Info> {
    refuse!(CL_INVALID_MEM_OBJECT, "pipes are not supported")
}

#[apply(status!)]
fn clSetDefaultDeviceCommandQueue(
    _context: Ref<Context>,
    _device: Ref<Device>,
    _queue: UserData,
) -> Result<()> {
    refuse!(CL_INVALID_OPERATION, "queues on the device are not supported")
}
