//! A masked source, and how much it lacks.

use bstr::ByteSlice;
use fixedbitset::FixedBitSet;
use foldhash::{HashMap, HashSet};
use model::text::byte_pattern;
use model::{ControlName, Size, Tree};

use super::draft::Draft;
use super::script::words;
use super::{Behaviour, Project, Samples};

/// A shorter line may stand anywhere by chance.
const TELLING_BYTES: usize = 16;

pub struct Removal {
    pub tree: Tree,
    /// The statements or features that it lacks.
    pub parts: FixedBitSet,
    /// For each link of the chain, the control that went with it.
    pub controls: Vec<Option<ControlName>>,
}

impl Project {
    /// Without the code of a chain, and without those of `controls` that its markup has. Nothing if that does not parse.
    pub fn without(
        &self,
        chain: &[&Behaviour],
        mut controls: Vec<Option<ControlName>>,
        samples: &Samples,
    ) -> Option<Removal> {
        let others = samples.parts_of(chain.first()?.users.zeroes());
        let seeds = chain.iter().flat_map(|behaviour| behaviour.parts.iter().copied());
        let parts = self.spread(seeds, &others, &samples.parts_of(0..samples.all.len()));
        let mut draft = Draft::without(self, &parts, &others)?;
        for control in &mut controls {
            if !control.as_ref().map_or(Some(false), |control| draft.remove_control(control))? {
                *control = None;
            }
        }
        Some(Removal { tree: draft.finish()?, parts, controls })
    }
}

fn code_lines(tree: &Tree) -> impl Iterator<Item = &[u8]> {
    let is_code = |line: &&[u8]| {
        line.iter().any(u8::is_ascii_alphanumeric)
            && !["# ", "//", "/*", "* "].iter().any(|start| line.starts_with_str(start))
    };
    tree.files()
        .filter(|(_, text)| !text.contains(&0))
        .flat_map(|(_, text)| text.lines())
        .map(<[u8]>::trim_ascii)
        .filter(is_code)
}

impl Removal {
    /// The words of its lost strings that the files they were in no longer hold, in lower case.
    pub fn secrets(&self, whole: &Tree) -> HashSet<Vec<u8>> {
        let all_words = |text: &[u8]| Vec::from_iter(words(text).map(|word| text[word].to_ascii_lowercase()));
        let (before, after) = (whole.unlike(&self.tree), self.tree.unlike(whole));
        let strings =
            code_lines(&before).flat_map(|line| byte_pattern!(r#"(?-u)"[^"]*"|'[^']*'|`[^`]*`"#).find_iter(line));
        let mut secrets: HashSet<Vec<u8>> =
            strings.flat_map(|string| all_words(string.as_bytes())).filter(|word| word.len() > 1).collect();
        after.files().flat_map(|(_, text)| all_words(text)).for_each(|word| _ = secrets.remove(&word));
        secrets
    }

    /// Its size, and whether most of what it lacks can be copied from elsewhere in it.
    pub fn measure(&self, whole: &Tree) -> (Size, bool) {
        let (before, after) = (whole.unlike(&self.tree), self.tree.unlike(whole));
        let mut lost: HashMap<&[u8], usize> = HashMap::default();
        code_lines(&before).for_each(|line| *lost.entry(line).or_default() += 1);
        code_lines(&after).for_each(|line| _ = lost.entry(line).and_modify(|count| *count = count.saturating_sub(1)));
        let size = Size { lines: lost.values().sum(), files: before.0.len() };
        lost.retain(|line, count| *count > 0 && line.len() >= TELLING_BYTES);
        let telling = lost.len();
        code_lines(&self.tree).for_each(|line| _ = lost.remove(line));
        (size, lost.len() * 3 < telling)
    }
}
