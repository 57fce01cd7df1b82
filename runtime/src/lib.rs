//! OpenCL's objects, scheduler and kernel cache for Ferrocl.
