//! Command queues, and the commands that only order others.

use ferrocl_runtime::Error;

use super::prelude::*;

/// The parameters that every `clEnqueue*` has.
pub struct Submission {
    queue: Ref<Queue>,
    wait_list: Vec<Ref<Event>>,
    event: Out<cl_event>,
}

impl Submission {
    pub fn new(
        queue: Ref<Queue>,
        count: cl_uint,
        list: In<cl_event>,
        event: Out<cl_event>,
    ) -> Result<Submission> {
        let wait_list = list
            .objects(count)
            .map_err(|cause: Error| error!(CL_INVALID_EVENT_WAIT_LIST, "{}", cause.reason))?;
        Submission::after(queue, wait_list, event)
    }

    fn after(queue: Ref<Queue>, wait_list: Vec<Ref<Event>>, event: Out<cl_event>) -> Result<Submission> {
        wait_list.iter().try_for_each(|event| queue.context.check_same(&event.context, "event"))?;
        Ok(Submission { queue, wait_list, event })
    }

    pub fn submit(self, command: Command) -> Result<()> {
        let event = self.queue.enqueue(command, &self.wait_list)?;
        if !self.event.is_null() {
            self.event.set(event.retain());
        }
        Ok(())
    }
}

#[apply(create!)]
fn clCreateCommandQueue(
    context: Ref<Context>,
    device: Ref<Device>,
    flags: cl_command_queue_properties,
) -> Result<Ref<Queue>> {
    Queue::new(context, device, flags, Vec::new())
}

#[apply(create!)]
fn clCreateCommandQueueWithProperties(
    context: Ref<Context>,
    device: Ref<Device>,
    properties: In<cl_queue_properties>,
) -> Result<Ref<Queue>> {
    let (properties, mut flags, mut has_size) = (properties.properties(), 0, false);
    for &[name, value] in
        pairs(&properties).ok_or_else(|| error!(CL_INVALID_VALUE, "a property is there twice"))?
    {
        match name.try_into() {
            Ok(CL_QUEUE_PROPERTIES) => flags = value,
            Ok(CL_QUEUE_SIZE) => has_size = true,
            _ => refuse!(CL_INVALID_VALUE, "a queue has no property {name:#x}"),
        }
    }
    require!(
        !has_size || flags & CL_QUEUE_ON_DEVICE != 0,
        CL_INVALID_VALUE,
        "only a queue on the device has a size"
    );
    Queue::new(context, device, flags, properties)
}

#[apply(query!)]
fn clGetCommandQueueInfo(queue: Ref<Queue>, name: cl_command_queue_info) -> Result<Info> {
    require!(name != CL_QUEUE_SIZE, CL_INVALID_COMMAND_QUEUE, "only a queue on the device has a size");
    answer! { name;
        CL_QUEUE_CONTEXT => queue.context,
        CL_QUEUE_DEVICE => queue.device,
        CL_QUEUE_REFERENCE_COUNT => queue.references(),
        CL_QUEUE_PROPERTIES => queue.flags(),
        CL_QUEUE_PROPERTIES_ARRAY => queue.properties,
        CL_QUEUE_DEVICE_DEFAULT => None::<&Ref<Queue>>,
    }
}

#[apply(status!)]
fn clSetCommandQueueProperty(
    queue: Ref<Queue>,
    flags: cl_command_queue_properties,
    enable: bool,
    before: Out<cl_command_queue_properties>,
) -> Result<()> {
    before.set(queue.flags());
    queue.set_flags(flags, enable)
}

/// Commands start as soon as they can, so there is nothing to flush.
#[apply(status!)]
fn clFlush(_queue: Ref<Queue>) -> Result<()> {
    Ok(())
}

#[apply(status!)]
fn clFinish(queue: Ref<Queue>) -> Result<()> {
    queue.finish();
    Ok(())
}

#[apply(enqueue!)]
fn clEnqueueMarkerWithWaitList(_queue: Ref<Queue>) -> Result<Command> {
    Ok(Work::nothing().command(CL_COMMAND_MARKER))
}

#[apply(enqueue!)]
fn clEnqueueBarrierWithWaitList(_queue: Ref<Queue>) -> Result<Command> {
    Ok(Work::nothing().command(CL_COMMAND_BARRIER))
}

#[apply(status!)]
fn clEnqueueMarker(queue: Ref<Queue>, event: Out<cl_event>) -> Result<()> {
    require!(!event.is_null(), CL_INVALID_VALUE, "the event is null");
    Submission::after(queue, Vec::new(), event)?.submit(Work::nothing().command(CL_COMMAND_MARKER))
}

#[apply(status!)]
fn clEnqueueBarrier(queue: Ref<Queue>) -> Result<()> {
    Submission::after(queue, Vec::new(), Out::NOWHERE)?.submit(Work::nothing().command(CL_COMMAND_BARRIER))
}

#[apply(status!)]
fn clEnqueueWaitForEvents(queue: Ref<Queue>, count: cl_uint, events: In<cl_event>) -> Result<()> {
    Submission::after(queue, events.some_objects(count)?, Out::NOWHERE)?
        .submit(Work::nothing().command(CL_COMMAND_BARRIER))
}
