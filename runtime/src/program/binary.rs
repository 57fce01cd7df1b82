//! Program binaries. One holds preprocessed source, which every later release can build on any CPU.

use ferrocl_frontend::Unit;
use opencl_sys::*;
use serde::{Deserialize, Serialize};

use super::seal::{seal, unseal};
use crate::{Result, error, require};

const MAGIC: &[u8] = b"FERROCL\0";
/// Changing anything that [`Binary`] serialises needs a new version, and a reader for the old one.
const VERSION: u8 = 1;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum BinaryKind {
    Object,
    Library,
    Executable,
}

#[derive(Serialize, Deserialize)]
pub struct Binary {
    pub(super) kind: BinaryKind,
    pub(super) units: Vec<Unit>,
}

fn header() -> Vec<u8> {
    [MAGIC, &[VERSION]].concat()
}

impl Binary {
    pub fn from_bytes(bytes: &[u8]) -> Result<Binary> {
        require!(!bytes.is_empty(), CL_INVALID_VALUE, "the binary is null or empty");
        let version = bytes.strip_prefix(MAGIC).and_then(<[u8]>::first);
        let version = *version.ok_or_else(|| error!(CL_INVALID_BINARY, "the binary is not Ferrocl's"))?;
        require!(version <= VERSION, CL_INVALID_BINARY, "the binary is from a later release of Ferrocl");
        unseal(&header(), bytes).ok_or_else(|| error!(CL_INVALID_BINARY, "the binary is damaged"))
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        seal(&header(), self)
    }

    pub fn kind(&self) -> cl_program_binary_type {
        match self.kind {
            BinaryKind::Object => CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
            BinaryKind::Library => CL_PROGRAM_BINARY_TYPE_LIBRARY,
            BinaryKind::Executable => CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
        }
    }
}
