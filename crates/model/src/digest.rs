//! The two kinds of hash: ids that are stored, and keys that live for one run.

use std::hash::{BuildHasher, Hash};

use sha2::{Digest, Sha256};

/// The first `digits` hexadecimal digits of the SHA-256. Stored ids depend on it.
pub fn content_id(content: &[u8], digits: usize) -> String {
    let mut id: String =
        Sha256::digest(content).iter().take(digits.div_ceil(2)).map(|byte| format!("{byte:02x}")).collect();
    id.truncate(digits);
    id
}

/// The same for equal values within one build, and never stored.
pub fn quick_hash(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}
