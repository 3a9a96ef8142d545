//! Lays an interface file over the learned interface.

mod layer;
mod patterns;
mod rules;
mod slots;
#[cfg(test)]
mod tests;

pub use layer::lay;
