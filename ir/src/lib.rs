//! Ferrocl's structured SSA form.
