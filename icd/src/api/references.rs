//! `clRetain*` and `clRelease*`.

use super::prelude::*;

macro_rules! counted {
    ($($kind:ty: $retain:ident $release:ident, $counts:expr;)*) => {$(
        #[apply(status!)]
        fn $retain(object: Ref<$kind>) -> Result<()> {
            if $counts(&object) {
                object.retain();
            }
            Ok(())
        }

        #[apply(status!)]
        fn $release(object: Ref<$kind>) -> Result<()> {
            if $counts(&object) { object.release() } else { Ok(()) }
        }
    )*};
}

fn always<T>(_: &T) -> bool {
    true
}

fn is_sub_device(device: &Device) -> bool {
    device.parent.is_some()
}

counted! {
    Device: clRetainDevice clReleaseDevice, is_sub_device;
    Context: clRetainContext clReleaseContext, always;
    Queue: clRetainCommandQueue clReleaseCommandQueue, always;
    Memory: clRetainMemObject clReleaseMemObject, always;
    Sampler: clRetainSampler clReleaseSampler, always;
    Program: clRetainProgram clReleaseProgram, always;
    Kernel: clRetainKernel clReleaseKernel, always;
    Event: clRetainEvent clReleaseEvent, always;
}
