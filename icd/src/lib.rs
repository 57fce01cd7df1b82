//! Ferrocl's OpenCL entry points.
