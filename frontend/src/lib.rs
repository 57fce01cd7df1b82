//! Ferrocl's OpenCL C front end.
