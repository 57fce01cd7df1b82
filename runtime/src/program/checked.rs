//! The checked forms of a program's kernels.

use std::sync::Arc;

use ferrocl_checker::{Description, instrument};

use super::{Executable, seal};
use crate::threads::workspace::run_compiler;
use crate::{Context, Result, lock};

/// A program whose only kernel is the checked form of another program's.
pub struct Checked {
    pub executable: Executable,
    pub description: Description,
}

impl Executable {
    pub(crate) fn checked(&self, context: &Context, kernel: usize) -> Result<Arc<Checked>> {
        let mut all = lock(&self.checked);
        if let Some(checked) = all.get(&kernel) {
            return Ok(checked.clone());
        }
        let finds_nans = context.settings.check_nan;
        let (module, description) = run_compiler(|| Ok(instrument(&self.module, kernel, finds_nans)))?;
        let executable =
            Executable::new(module, seal::hash(&("checked", self.identity, kernel, finds_nans)))?;
        executable.prepare(0)?;
        Ok(all.entry(kernel).or_insert(Arc::new(Checked { executable, description })).clone())
    }
}
