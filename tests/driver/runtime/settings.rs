//! The variables and the settings of a context.

use super::prelude::*;

#[test]
fn the_device_can_stand_in_for_a_gpu_with_its_limits() {
    if ran_in_child(&[
        ("FERROCL_AS_GPU", "1"),
        ("FERROCL_MAX_WORK_GROUP_SIZE", "8"),
        ("FERROCL_LOCAL_MEM_SIZE", "48KiB"),
    ]) {
        return;
    }
    let (context, queue) = open();
    assert_eq!(driver().device_info(CL_DEVICE_TYPE).unwrap().value::<u64>(), CL_DEVICE_TYPE_GPU);
    refused!(CL_DEVICE_NOT_FOUND: new clCreateContextFromType(null(), CL_DEVICE_TYPE_CPU, None, null_mut()););
    let mut kernel = context.build("kernel void k(local int *l) {}", "").unwrap().kernel("k").unwrap();
    let mut launch = |bytes, local: &[usize]| {
        kernel.set_local(0, bytes).unwrap();
        queue.launch(&kernel, &Range::new(&[64, 64], local)).err().and_then(|error| error.status())
    };
    assert_eq!([launch(48 << 10, &[4, 2]), launch(4, &[])], [None; 2]);
    assert_eq!(launch((48 << 10) + 1, &[4, 2]), Some(CL_OUT_OF_RESOURCES));
    assert_eq!(launch(4, &[4, 4]), Some(CL_INVALID_WORK_GROUP_SIZE));
}

#[test]
fn a_bad_variable_is_named_and_makes_the_device_unavailable() {
    if in_child() {
        return assert_eq!(Context::new(driver()).unwrap_err().status(), Some(CL_DEVICE_NOT_AVAILABLE));
    }
    let printed = child(&[("FERROCL_THREADS", "many")]).passes();
    assert!(
        printed.contains("ferrocl: FERROCL_THREADS is \"many\", but must be a number from 1"),
        "{printed}"
    );
}

#[test]
fn a_bad_setting_for_a_context_is_refused() {
    for settings in ["backend=gcc", "width=3", "colour=red", "as_gpu=1", "cache"] {
        assert_eq!(context_with(settings).unwrap_err().status(), Some(CL_INVALID_PROPERTY), "{settings}");
    }
}

#[test]
fn refusals_are_printed_only_when_asked_for() {
    if in_child() {
        assert!(driver().device_info(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV).is_err());
        return assert_eq!(cl!(clFinish(null_mut())), CL_INVALID_COMMAND_QUEUE);
    }
    let line = "ferrocl: clFinish: CL_INVALID_COMMAND_QUEUE: the queue is null\n";
    let printed = child(&[("FERROCL_LOG", "1")]).passes();
    assert!(printed.contains(line) && !printed.contains("clGetDeviceInfo"), "{printed}");
    assert!(!child(&[("FERROCL_LOG", "")]).passes().contains("ferrocl:"));
}
