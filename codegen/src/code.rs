//! Machine code, in the form that is cached.

use std::ops::Range;

use ferrocl_ir::Loc;
use serde::{Deserialize, Serialize};

use crate::cranelift::Helper;

/// The machine code of a unit. It is valid for the build of Ferrocl that made it, in any process.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Code {
    pub(crate) bytes: Vec<u8>,
    /// Where the address of a helper goes, which differs from process to process.
    pub(crate) imports: Vec<(u32, Helper)>,
    /// The unit's functions, in order.
    pub symbols: Vec<Symbol>,
    /// Each offset at which the source position changes, in ascending order.
    pub locations: Vec<(u32, Loc)>,
}

/// One function of a unit. It keeps a frame pointer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Symbol {
    pub name: String,
    /// The offsets of its instructions.
    pub range: Range<u32>,
    /// The most stack that it takes, without what it calls.
    pub frame_bytes: u32,
}

impl Code {
    /// The bytes to map, at the start of a page, in this process. The entry point is the first.
    pub fn image(&self) -> Vec<u8> {
        let mut image = self.bytes.clone();
        for &(offset, helper) in &self.imports {
            image[offset as usize..][..8].copy_from_slice(&helper.address().to_le_bytes());
        }
        image
    }

    /// Notes the source position of the code from an offset on.
    pub(crate) fn locate(&mut self, offset: u32, loc: Loc) {
        if self.locations.last().is_none_or(|&(_, last)| last != loc) {
            self.locations.push((offset, loc));
        }
    }

    /// The most stack that the code takes, without the host functions that it calls.
    pub fn stack_bytes(&self) -> u64 {
        self.symbols.iter().map(|symbol| u64::from(symbol.frame_bytes)).sum()
    }

    /// The source position of the instruction at an offset.
    pub fn location(&self, offset: u32) -> Option<Loc> {
        let after = self.locations.partition_point(|&(start, _)| start <= offset);
        self.locations[..after].last().map(|&(_, loc)| loc).filter(|loc| loc.line != 0)
    }
}
