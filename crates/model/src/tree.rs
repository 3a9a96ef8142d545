//! A source folder, held in memory.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::content_id;

/// As many as the kernel follows in one path.
const MAX_LINKS: usize = 40;

/// By relative path. Copies share their contents.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tree(pub BTreeMap<PathBuf, Leaf>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Leaf {
    File { content: Arc<[u8]>, is_executable: bool },
    Link(PathBuf),
}

impl Leaf {
    pub fn content(&self) -> Option<&[u8]> {
        if let Leaf::File { content, .. } = self { Some(content) } else { None }
    }

    pub fn is_executable(&self) -> bool {
        matches!(self, Leaf::File { is_executable: true, .. })
    }
}

impl Tree {
    pub fn files(&self) -> impl Iterator<Item = (&Path, &[u8])> {
        self.0.iter().filter_map(|(path, leaf)| Some((path.as_path(), leaf.content()?)))
    }

    /// A file that is there keeps its mode.
    pub fn write(&mut self, path: &Path, content: &[u8]) {
        let is_executable = self.0.get(path).is_some_and(Leaf::is_executable);
        self.0.insert(path.to_owned(), Leaf::File { content: content.into(), is_executable });
    }

    /// The leaves that `other` lacks, or has in another form.
    pub fn unlike(&self, other: &Tree) -> Tree {
        let unlike = self.0.iter().filter(|(path, leaf)| other.0.get(*path) != Some(leaf));
        Tree(unlike.map(|(path, leaf)| (path.clone(), leaf.clone())).collect())
    }

    /// Takes out the links through which a copy would reach what lies outside it, and gives their paths.
    pub fn cut_links_out(&mut self, is_spared: impl Fn(&Path, &Leaf) -> bool) -> Vec<PathBuf> {
        let leads_out = |(path, leaf): &(&PathBuf, &Leaf)| {
            leaf.content().is_none()
                && !is_spared(path, leaf)
                && self.resolve(PathBuf::new(), path, &mut { MAX_LINKS }).is_none()
        };
        let cut: Vec<PathBuf> = self.0.iter().filter(leads_out).map(|(path, _)| path.clone()).collect();
        cut.iter().for_each(|path| _ = self.0.remove(path));
        cut
    }

    /// Where `path` leads from the folder `place`, if it never leaves the tree.
    fn resolve(&self, mut place: PathBuf, path: &Path, links_left: &mut usize) -> Option<PathBuf> {
        for part in path.components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => place.pop().then_some(())?,
                Component::Normal(name) => match self.0.get(&place.join(name)) {
                    Some(Leaf::Link(target)) => {
                        *links_left = links_left.checked_sub(1)?;
                        place = self.resolve(place, target, links_left)?;
                    }
                    _ => place.push(name),
                },
                Component::RootDir | Component::Prefix(_) => return None,
            }
        }
        Some(place)
    }

    pub fn id(&self) -> String {
        let line = |(path, leaf): (&PathBuf, &Leaf)| {
            let rest = match leaf {
                Leaf::File { content, is_executable } => format!("{is_executable} {}", content_id(content, 64)).into(),
                Leaf::Link(target) => target.as_os_str().as_encoded_bytes().to_vec(),
            };
            [path.as_os_str().as_encoded_bytes(), b"\0", &rest, b"\0"].concat()
        };
        content_id(&Vec::from_iter(self.0.iter().flat_map(line)), 12)
    }
}
