//! Serialised values behind a checksum, for program binaries and cache entries.

use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_128;

const CHECKSUM_BYTES: usize = 16;

fn serialise(prefix: &[u8], value: &impl Serialize) -> Vec<u8> {
    postcard::to_extend(value, prefix.to_vec()).expect("plain data always serialises")
}

pub fn hash(value: &impl Serialize) -> u128 {
    xxh3_128(&serialise(&[], value))
}

/// The header, the value, and a checksum of both.
pub fn seal(header: &[u8], value: &impl Serialize) -> Vec<u8> {
    let mut bytes = serialise(header, value);
    bytes.extend(xxh3_128(&bytes).to_le_bytes());
    bytes
}

/// The value, if the bytes are just as [`seal`] made them with this header.
pub fn unseal<T: DeserializeOwned>(header: &[u8], bytes: &[u8]) -> Option<T> {
    let (sealed, checksum) = bytes.split_last_chunk::<CHECKSUM_BYTES>()?;
    let value = sealed.strip_prefix(header).filter(|_| xxh3_128(sealed).to_le_bytes() == *checksum)?;
    postcard::from_bytes(value).ok()
}
