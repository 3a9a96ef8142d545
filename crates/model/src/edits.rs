//! The one way into the diff library. Each type that it is used with compiles all of its algorithms again.

use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp};

/// The steps from `old` to `new`. Once the allowance is spent they are still right, but no longer the fewest.
pub fn edits<T: AsRef<[u8]>>(old: &[T], new: &[T], allowance: Option<Duration>) -> Vec<DiffOp> {
    let [old, new] = [old, new].map(|items| Vec::from_iter(items.iter().map(T::as_ref)));
    similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, allowance.map(|time| Instant::now() + time))
}
