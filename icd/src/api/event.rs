//! Events.

use ferrocl_runtime::queue::Moment;

use super::prelude::*;

#[apply(create!)]
fn clCreateUserEvent(context: Ref<Context>) -> Result<Ref<Event>> {
    Ok(Event::for_user(context))
}

#[apply(status!)]
fn clSetUserEventStatus(event: Ref<Event>, status: cl_int) -> Result<()> {
    event.set_user_status(status)
}

#[apply(status!)]
fn clWaitForEvents(count: cl_uint, list: In<cl_event>) -> Result<()> {
    let events = list.some_objects::<Event>(count)?;
    events.iter().try_for_each(|event| events[0].context.check_same(&event.context, "event"))?;
    Event::wait_for_all(&events)
}

#[apply(status!)]
fn clSetEventCallback(
    event: Ref<Event>,
    trigger: cl_int,
    callback: Callback<unsafe extern "C" fn(cl_event, cl_int, *mut c_void)>,
    data: UserData,
) -> Result<()> {
    let (callback, handle) = (callback.required()?, UserData(event.handle() as usize));
    // SAFETY: the application has promised a function of this type. An event lives while it calls back.
    event.on_status(trigger, move |status| unsafe { callback(handle.pointer(), status, data.pointer()) })
}

#[apply(query!)]
fn clGetEventInfo(event: Ref<Event>, name: cl_event_info) -> Result<Info> {
    answer! { name;
        CL_EVENT_COMMAND_QUEUE => event.queue.as_ref(),
        CL_EVENT_CONTEXT => event.context,
        CL_EVENT_COMMAND_TYPE => event.kind,
        CL_EVENT_COMMAND_EXECUTION_STATUS => event.status(),
        CL_EVENT_REFERENCE_COUNT => event.references(),
    }
}

#[apply(query!)]
fn clGetEventProfilingInfo(event: Ref<Event>, name: cl_profiling_info) -> Result<Info> {
    answer! { name;
        CL_PROFILING_COMMAND_QUEUED => event.time(Moment::Queued)?,
        CL_PROFILING_COMMAND_SUBMIT => event.time(Moment::Submitted)?,
        CL_PROFILING_COMMAND_START => event.time(Moment::Started)?,
        CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => event.time(Moment::Ended)?,
    }
}
