//! Samplers.

use super::prelude::*;

#[apply(create!)]
fn clCreateSampler(
    context: Ref<Context>,
    normalized: bool,
    addressing: cl_addressing_mode,
    filter: cl_filter_mode,
) -> Result<Ref<Sampler>> {
    Sampler { context, normalized, addressing, filter, properties: Vec::new() }.create()
}

#[apply(create!)]
fn clCreateSamplerWithProperties(
    context: Ref<Context>,
    properties: In<cl_sampler_properties>,
) -> Result<Ref<Sampler>> {
    let (mut normalized, mut addressing, mut filter) = (true, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST);
    let properties = properties.properties();
    for &[name, value] in
        pairs(&properties).ok_or_else(|| error!(CL_INVALID_VALUE, "a property is there twice"))?
    {
        match (name.try_into(), value.try_into()) {
            (Ok(CL_SAMPLER_NORMALIZED_COORDS), Ok(value @ (CL_FALSE | CL_TRUE))) => {
                normalized = value == CL_TRUE
            }
            (Ok(CL_SAMPLER_ADDRESSING_MODE), Ok(value)) => addressing = value,
            (Ok(CL_SAMPLER_FILTER_MODE), Ok(value)) => filter = value,
            _ => refuse!(CL_INVALID_VALUE, "a sampler has no property {name:#x} that can be {value:#x}"),
        }
    }
    Sampler { context, normalized, addressing, filter, properties }.create()
}

#[apply(query!)]
fn clGetSamplerInfo(sampler: Ref<Sampler>, name: cl_sampler_info) -> Result<Info> {
    answer! { name;
        CL_SAMPLER_REFERENCE_COUNT => sampler.references(),
        CL_SAMPLER_CONTEXT => sampler.context,
        CL_SAMPLER_NORMALIZED_COORDS => sampler.normalized,
        CL_SAMPLER_ADDRESSING_MODE => sampler.addressing,
        CL_SAMPLER_FILTER_MODE => sampler.filter,
        CL_SAMPLER_PROPERTIES => sampler.properties,
    }
}
