//! The CPU as a device, and its sub-devices.

pub mod machine;

pub use ferrocl_builtins::constants::FEATURES;
use opencl_sys::*;

use crate::{Ref, Result, Settings, require};

/// The alignment of every buffer that the driver allocates: that of `long16`.
pub const BASE_ALIGN: usize = 128;
pub const SUB_GROUP_SIZE: usize = ferrocl_builtins::constants::SUB_GROUP_SIZE as usize;
pub const MAX_PARAMETER_BYTES: usize = 4096;
/// The size of `constant` buffer or program-scope variable that is advertised. Larger ones work too.
pub const MAX_VARIABLE_BYTES: usize = 1 << 20;
/// The most pixels or layers along each side of an image.
pub const MAX_IMAGE_SIDE: usize = 16384;
pub const MAX_IMAGE_3D_SIDE: usize = 2048;
pub const MAX_IMAGE_LAYERS: usize = 2048;
pub const MAX_IMAGE_BUFFER_PIXELS: usize = 1 << 27;
pub const QUEUE_PROPERTIES: cl_command_queue_properties =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

/// The extensions of the API. The others are the language's.
const API_EXTENSIONS: &[&str] = &[
    "cl_khr_icd",
    "cl_khr_create_command_queue",
    "cl_khr_device_uuid",
    "cl_khr_extended_versioning",
    "cl_khr_image2d_from_buffer",
    "cl_khr_suggested_local_work_size",
];

pub fn extensions() -> Vec<&'static str> {
    [API_EXTENSIONS, ferrocl_builtins::constants::EXTENSIONS].concat()
}

pub struct Device {
    pub kind: cl_device_type,
    /// The threads that one command may use.
    pub compute_units: usize,
    pub max_work_group_size: usize,
    pub local_mem_size: u64,
    pub parent: Option<Ref<Device>>,
    /// The properties that made this sub-device.
    pub partition: Vec<cl_device_partition_property>,
}

/// How to divide a device's compute units.
pub enum Partition {
    Equally(usize),
    ByCounts(Vec<usize>),
}

impl Device {
    pub(crate) fn root(compute_units: usize, settings: &Settings) -> Ref<Device> {
        Ref::new(Device {
            kind: if settings.as_gpu { CL_DEVICE_TYPE_GPU } else { CL_DEVICE_TYPE_CPU },
            compute_units,
            max_work_group_size: settings.max_work_group_size,
            local_mem_size: settings.local_mem_size,
            parent: None,
            partition: Vec::new(),
        })
    }

    /// Succeeds if a search for these types of device finds this one.
    pub fn check_type(&self, wanted: cl_device_type) -> Result<()> {
        let known = (CL_DEVICE_TYPE_CUSTOM << 1) - 1;
        let is_valid =
            wanted & CL_DEVICE_TYPE_ALL == CL_DEVICE_TYPE_ALL || (wanted != 0 && wanted & !known == 0);
        require!(is_valid, CL_INVALID_DEVICE_TYPE, "{wanted:#x} is not a type of device");
        require!(
            wanted & (self.kind | CL_DEVICE_TYPE_DEFAULT) != 0,
            CL_DEVICE_NOT_FOUND,
            "the device is not of type {wanted:#x}; it is a CPU, or a GPU with FERROCL_AS_GPU=1"
        );
        Ok(())
    }

    pub fn preferred_group_multiple(&self) -> usize {
        SUB_GROUP_SIZE.min(self.max_work_group_size)
    }

    pub fn can_partition(&self) -> bool {
        self.compute_units > 1
    }
}

impl Ref<Device> {
    pub fn sub_devices(&self, partition: &Partition) -> Result<Vec<Ref<Device>>> {
        let available = self.compute_units;
        require!(self.can_partition(), CL_INVALID_VALUE, "a device with one compute unit cannot be divided");
        let (counts, properties) = match *partition {
            Partition::Equally(units) => {
                require!(units > 0, CL_INVALID_VALUE, "a sub-device needs a compute unit");
                require!(
                    units <= available,
                    CL_INVALID_DEVICE_PARTITION_COUNT,
                    "there are only {available} compute units"
                );
                require!(
                    units < available,
                    CL_DEVICE_PARTITION_FAILED,
                    "one sub-device would take every compute unit"
                );
                (vec![units; available / units], vec![CL_DEVICE_PARTITION_EQUALLY, units as _, 0])
            }
            Partition::ByCounts(ref counts) => {
                let total = counts.iter().fold(0, |total: usize, &units| total.saturating_add(units));
                require!(
                    (1..=available).contains(&total),
                    CL_INVALID_DEVICE_PARTITION_COUNT,
                    "{counts:?} does not divide {available} compute units"
                );
                let listed = counts.iter().map(|&units| units as _);
                (
                    counts.clone(),
                    [CL_DEVICE_PARTITION_BY_COUNTS].into_iter().chain(listed).chain([0, 0]).collect(),
                )
            }
        };
        let sub_device = |compute_units| {
            Ref::new(Device {
                compute_units,
                parent: Some(self.clone()),
                partition: properties.clone(),
                ..**self
            })
        };
        Ok(counts.into_iter().map(sub_device).collect())
    }

    /// Whether this is one of `devices`, or a part of one.
    pub(crate) fn is_within(&self, devices: &[Ref<Device>]) -> bool {
        devices.contains(self) || self.parent.as_ref().is_some_and(|parent| parent.is_within(devices))
    }
}

/// The time in nanoseconds, on the clock that the device and the host share.
pub fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
