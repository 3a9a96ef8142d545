//! Rewrites what `TERM=screen-256color` has and the emulator lacks: "next line", "index", and the
//! character set in which letters draw lines.

const SHIFT_OUT: u8 = 0x0e;
const SHIFT_IN: u8 = 0x0f;
const ESCAPE: u8 = 0x1b;
/// What the bytes from `` ` `` to `~` draw.
const DRAWINGS: &str = "◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·";

#[derive(Clone, Copy, Default)]
enum Within {
    #[default]
    Text,
    Escape,
    /// The choice of a character set for this slot.
    Choice(usize),
    Control,
    /// A title or the like.
    Command,
}

/// Keeps its place, since a sequence may span two reads.
#[derive(Default)]
pub struct Escapes {
    within: Within,
    /// For each of the two slots, whether its set draws lines.
    draws: [bool; 2],
    slot: usize,
}

impl Escapes {
    pub fn rewrite(&mut self, output: &[u8]) -> Vec<u8> {
        let mut plain = Vec::with_capacity(output.len());
        for byte in output {
            self.within = self.take(*byte, &mut plain);
        }
        plain
    }

    fn take(&mut self, byte: u8, plain: &mut Vec<u8>) -> Within {
        match (self.within, byte) {
            (_, ESCAPE) => return Within::Escape,
            (Within::Escape, b'(' | b')') => return Within::Choice(usize::from(byte == b')')),
            (Within::Escape, b'E') => plain.extend(b"\r\n"),
            (Within::Escape, b'D') => plain.push(b'\n'),
            (Within::Escape, _) => plain.extend([ESCAPE, byte]),
            (Within::Choice(slot), _) => self.draws[slot] = byte == b'0',
            (Within::Text, SHIFT_OUT | SHIFT_IN) => self.slot = usize::from(byte == SHIFT_OUT),
            (Within::Text, b'`'..=b'~') if self.draws[self.slot] => {
                plain.extend(
                    DRAWINGS.chars().nth(usize::from(byte - b'`')).map(String::from).unwrap_or_default().bytes(),
                );
            }
            _ => plain.push(byte),
        }
        match (self.within, byte) {
            (Within::Escape, b'[') | (Within::Control, ..0x40) => Within::Control,
            (Within::Command, 0x07) => Within::Text,
            (Within::Escape, b']' | b'P' | b'_') | (Within::Command, _) => Within::Command,
            _ => Within::Text,
        }
    }
}
