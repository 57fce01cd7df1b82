//! Ferrocl's optimiser and work-item vectoriser.
