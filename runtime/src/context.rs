//! Contexts.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use ferrocl_codegen::{host_target, named_target};
use ferrocl_ir::Target;
use opencl_sys::cl_context_properties;

use crate::memory::{SharedMemory, Spares};
use crate::program::Cache;
use crate::{Destructors, Device, Platform, Ref, Result, Settings, error, refuse, require};

/// Hears the reason for each failure in a context.
pub type Listener = Box<dyn Fn(&str) + Send + Sync>;

pub struct Context {
    pub destructors: Destructors,
    pub devices: Vec<Ref<Device>>,
    /// The properties as the application gave them.
    pub properties: Vec<cl_context_properties>,
    pub settings: Settings,
    pub shared_memory: SharedMemory,
    pub(crate) spares: Spares,
    /// Never that of another context in this process, even a released one.
    pub(crate) id: u64,
    pub(crate) target: Target,
    pub(crate) cache: Option<Cache>,
    listener: Option<Listener>,
}

impl Context {
    /// `overrides` are settings for this context alone, such as `backend=avx2 cache=0`.
    pub fn new(
        platform: &Platform,
        listed: &[Ref<Device>],
        properties: Vec<cl_context_properties>,
        overrides: &str,
        listener: Option<Listener>,
    ) -> Result<Ref<Context>> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        if let Some(problem) = &platform.bad_setting {
            refuse!(CL_DEVICE_NOT_AVAILABLE, "{problem}");
        }
        let mut settings = platform.settings.clone();
        settings.read_overrides(overrides).map_err(|problem| error!(CL_INVALID_PROPERTY, "{problem}"))?;
        if settings.check {
            // The checker's records are exact only if work-items take turns.
            (settings.scalar, settings.hot) = (true, Some(false));
        }
        let target = settings
            .backend
            .as_deref()
            .map_or_else(|| Ok(host_target()), named_target)
            .map_err(|cause| error!(CL_DEVICE_NOT_AVAILABLE, "{cause}"))?;
        let first_mentions =
            listed.iter().enumerate().filter(|(index, device)| !listed[..*index].contains(device));
        Ok(Ref::new(Context {
            destructors: Destructors::default(),
            devices: first_mentions.map(|(_, device)| device.clone()).collect(),
            properties,
            shared_memory: SharedMemory::default(),
            spares: Spares::default(),
            id: COUNT.fetch_add(1, Relaxed),
            target,
            cache: Cache::new(&settings),
            settings,
            listener,
        }))
    }

    /// Gives the reason for a failure to the application's callback, and to the log.
    pub fn report(&self, message: &str) {
        if self.settings.log {
            Platform::print(message);
        }
        if let Some(listener) = &self.listener {
            listener(message);
        }
    }

    pub fn check_device(&self, device: &Ref<Device>) -> Result<()> {
        require!(device.is_within(&self.devices), CL_INVALID_DEVICE, "the device is not in the context");
        Ok(())
    }

    /// Succeeds if an object, whose context is `other`, may be used in this one.
    pub fn check_same(&self, other: &Context, noun: &str) -> Result<()> {
        require!(self.id == other.id, CL_INVALID_CONTEXT, "the {noun} belongs to another context");
        Ok(())
    }
}
