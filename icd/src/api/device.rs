//! Finding and dividing devices, and their clock.

use ferrocl_runtime::device::{Partition, now};

use super::prelude::*;

#[apply(status!)]
fn clGetDeviceIDs(
    _platform: Option<Ref<Platform>>,
    kind: cl_device_type,
    room: cl_uint,
    list: Out<cl_device_id>,
    count: Out<cl_uint>,
) -> Result<()> {
    require!(!list.is_null() || !count.is_null(), CL_INVALID_VALUE, "both results are null");
    let device = &platform().device;
    count.set(0);
    device.check_type(kind)?;
    list.set_list(room, count, [device.handle()].into_iter())
}

#[apply(status!)]
fn clCreateSubDevices(
    device: Ref<Device>,
    properties: In<cl_device_partition_property>,
    room: cl_uint,
    list: Out<cl_device_id>,
    count: Out<cl_uint>,
) -> Result<()> {
    let mut values = properties.until_zero(1).map(|units| units as usize);
    let partition = match properties.required("the list of properties")? {
        CL_DEVICE_PARTITION_EQUALLY => Partition::Equally(values.next().unwrap_or(0)),
        CL_DEVICE_PARTITION_BY_COUNTS => Partition::ByCounts(values.collect()),
        other => refuse!(CL_INVALID_VALUE, "the device cannot be divided by {other:#x}"),
    };
    list.set_new(room, count, device.sub_devices(&partition)?)
}

#[apply(status!)]
fn clGetDeviceAndHostTimer(
    _device: Ref<Device>,
    on_device: Out<cl_ulong>,
    on_host: Out<cl_ulong>,
) -> Result<()> {
    read_clock(&[on_device, on_host])
}

#[apply(status!)]
fn clGetHostTimer(_device: Ref<Device>, on_host: Out<cl_ulong>) -> Result<()> {
    read_clock(&[on_host])
}

fn read_clock(results: &[Out<cl_ulong>]) -> Result<()> {
    require!(!results.iter().any(Out::is_null), CL_INVALID_VALUE, "a result is null");
    let time = now();
    results.iter().for_each(|result| result.set(time));
    Ok(())
}
