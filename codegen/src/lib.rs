//! Ferrocl's machine code back ends.
