//! Text in Base64, Base32, hexadecimal and other encodings.

use super::Format;

pub struct Encoded;

impl Format for Encoded {
    fn name(&self) -> &'static str {
        "encoded"
    }
}
