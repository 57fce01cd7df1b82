//! Samplers.

use ferrocl_builtins::constants::sampler::*;
use opencl_sys::*;

use crate::{Context, Ref, Result, require};

pub struct Sampler {
    pub context: Ref<Context>,
    pub normalized: bool,
    pub addressing: cl_addressing_mode,
    pub filter: cl_filter_mode,
    /// The properties as the application gave them.
    pub properties: Vec<cl_properties>,
}

impl Sampler {
    pub fn create(self) -> Result<Ref<Sampler>> {
        let Sampler { addressing, filter, .. } = self;
        require!(
            (CL_ADDRESS_NONE..=CL_ADDRESS_MIRRORED_REPEAT).contains(&addressing),
            CL_INVALID_VALUE,
            "{addressing:#x} is not an addressing mode"
        );
        require!(
            matches!(filter, CL_FILTER_NEAREST | CL_FILTER_LINEAR),
            CL_INVALID_VALUE,
            "{filter:#x} is not a filter"
        );
        Ok(Ref::new(self))
    }

    /// The `sampler_t` that a kernel would write with OpenCL C's `CLK_*` constants.
    pub(crate) fn bits(&self) -> u32 {
        let addressing = match self.addressing {
            CL_ADDRESS_CLAMP_TO_EDGE => ADDRESS_CLAMP_TO_EDGE,
            CL_ADDRESS_CLAMP => ADDRESS_CLAMP,
            CL_ADDRESS_REPEAT => ADDRESS_REPEAT,
            CL_ADDRESS_MIRRORED_REPEAT => ADDRESS_MIRRORED_REPEAT,
            _ => ADDRESS_NONE,
        };
        let filter = if self.filter == CL_FILTER_LINEAR { FILTER_LINEAR } else { FILTER_NEAREST };
        addressing | filter | if self.normalized { NORMALIZED_COORDS } else { 0 }
    }
}
