//! Contexts.

use std::ffi::CString;

use ferrocl_runtime::Listener;

use super::prelude::*;

/// A C string of `name=value` pairs that override the environment's settings for one context.
const CL_CONTEXT_SETTINGS_FERROCL: cl_context_properties = 0x4FE0;

type Hear = Callback<unsafe extern "C" fn(*const c_char, *const c_void, usize, *mut c_void)>;

fn listener(callback: Hear, data: UserData) -> Result<Option<Listener>> {
    Ok(callback.optional(data)?.map(|hear| -> Listener {
        Box::new(move |message| {
            let message = CString::new(message.replace('\0', " ")).unwrap_or_default();
            // SAFETY: the application has promised a function of this type.
            unsafe { hear(message.as_ptr(), std::ptr::null(), 0, data.pointer()) }
        })
    }))
}

fn new_context(
    properties: In<cl_context_properties>,
    listener: Option<Listener>,
    devices: impl FnOnce() -> Result<Vec<Ref<Device>>>,
) -> Result<Ref<Context>> {
    let (properties, mut settings) = (properties.properties(), String::new());
    for &[name, value] in
        pairs(&properties).ok_or_else(|| error!(CL_INVALID_PROPERTY, "a property is there twice"))?
    {
        match name {
            CL_CONTEXT_PLATFORM => {
                require!(
                    value == platform().handle() as isize,
                    CL_INVALID_PLATFORM,
                    "the platform is not Ferrocl"
                );
            }
            CL_CONTEXT_INTEROP_USER_SYNC => {
                require!(matches!(value, 0 | 1), CL_INVALID_PROPERTY, "{value} is not a cl_bool")
            }
            CL_CONTEXT_SETTINGS_FERROCL => {
                // SAFETY: this property's value is a C string.
                settings =
                    unsafe { In::<c_char>::from_c(value as _) }?.text().unwrap_or_default().into_owned();
            }
            _ => refuse!(CL_INVALID_PROPERTY, "a context has no property {name:#x}"),
        }
    }
    Context::new(platform(), &devices()?, properties, &settings, listener)
}

#[apply(create!)]
fn clCreateContext(
    properties: In<cl_context_properties>,
    count: cl_uint,
    devices: In<cl_device_id>,
    callback: Hear,
    data: UserData,
) -> Result<Ref<Context>> {
    new_context(properties, listener(callback, data)?, || devices.some_objects(count))
}

#[apply(create!)]
fn clCreateContextFromType(
    properties: In<cl_context_properties>,
    kind: cl_device_type,
    callback: Hear,
    data: UserData,
) -> Result<Ref<Context>> {
    let device = &platform().device;
    new_context(properties, listener(callback, data)?, || {
        device.check_type(kind).map(|()| vec![device.clone()])
    })
}

#[apply(query!)]
fn clGetContextInfo(context: Ref<Context>, name: cl_context_info) -> Result<Info> {
    answer! { name;
        CL_CONTEXT_REFERENCE_COUNT => context.references(),
        CL_CONTEXT_NUM_DEVICES => context.devices.len() as u32,
        CL_CONTEXT_DEVICES => context.devices,
        CL_CONTEXT_PROPERTIES => context.properties,
    }
}

#[apply(status!)]
fn clSetContextDestructorCallback(context: Ref<Context>, callback: Notify, data: UserData) -> Result<()> {
    callback.required()?;
    context.destructors.push(callback.bind(context.handle(), data));
    Ok(())
}
