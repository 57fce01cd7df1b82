//! The OpenCL C library, as functions that emit Ferrocl's IR.
