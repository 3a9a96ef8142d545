//! Which of the host's files a program may read. Mounts or Landlock then hold it to that.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

/// As in the kernel.
const MAX_LINKS: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Sight {
    Shown,
    /// What a program needs may still be shown below it.
    Hidden,
    /// Only a grant shows anything below it.
    Sealed,
}

/// It begins empty. Names are not paths here, since only those can be sent when they are not UTF-8.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct View {
    /// By real path. The longest that leads to a file decides.
    rules: BTreeMap<OsString, Sight>,
    /// The folders and links through which shown paths were spelled, the links with their targets.
    ways: BTreeMap<OsString, Option<OsString>>,
    /// Hidden folders in which shown files must be found by listing them.
    listed: BTreeSet<OsString>,
}

/// What lies on the way to a file, and a link's target.
type Step = (PathBuf, Option<PathBuf>);

/// The real path, also of what is not there yet, and the steps that lead to it.
fn resolve(path: &Path) -> (PathBuf, Vec<Step>) {
    let (mut reached, mut steps) = (PathBuf::from("/"), Vec::<Step>::new());
    let mut rest = std::path::absolute(path).unwrap_or_default();
    let mut links = 0;
    loop {
        let mut components = rest.components();
        let Some(next) = components.next() else { return (reached, steps) };
        let mut after = components.as_path().to_owned();
        match next {
            Component::ParentDir => {
                steps.push((reached.clone(), None));
                reached.pop();
            }
            Component::Normal(name) => match reached.join(name).read_link() {
                Ok(target) if links < MAX_LINKS => {
                    links += 1;
                    after = target.join(after);
                    steps.push((reached.join(name), Some(target)));
                }
                _ => reached.push(name),
            },
            Component::RootDir => reached = "/".into(),
            _ => {}
        }
        rest = after;
    }
}

impl View {
    fn sight(&self, real: &Path) -> Option<Sight> {
        real.ancestors().find_map(|path| self.rules.get(path.as_os_str())).copied()
    }

    /// Nothing if there is no such file.
    fn lead_to(&mut self, path: &Path) -> Option<PathBuf> {
        let (real, steps) = path.exists().then(|| resolve(path))?;
        self.ways.extend(steps.into_iter().map(|(step, target)| (step.into(), target.map(Into::into))));
        Some(real)
    }

    /// Shows what a program is thought to need, unless that very path is hidden or it lies in a sealed one.
    pub fn show(&mut self, path: &Path) {
        if let Some(real) = self.lead_to(path).filter(|real| self.sight(real) != Some(Sight::Sealed)) {
            self.rules.entry(real.into()).or_insert(Sight::Shown);
        }
    }

    /// Shows what the user has named, and all in it that is not sealed.
    pub fn grant(&mut self, path: &Path) {
        let Some(real) = self.lead_to(path) else { return };
        self.rules.retain(|path, sight| *sight == Sight::Sealed || !Path::new(path).starts_with(&real));
        self.rules.insert(real.into(), Sight::Shown);
    }

    /// Mounts list only what is shown. Landlock can only give all the names in and below the folder.
    pub fn list(&mut self, folder: &Path) {
        self.listed.insert(resolve(folder).0.into());
    }

    pub(super) fn listed(&self) -> impl Iterator<Item = &Path> {
        self.listed.iter().map(Path::new)
    }

    /// Lets a program enter a folder, whatever it sees there.
    pub fn reach(&mut self, folder: &Path) {
        let real = self.lead_to(folder);
        self.ways.extend(real.map(|real| (real.into(), None)));
    }

    /// Hides what is private, unless that very path is shown.
    pub fn hide(&mut self, path: &Path) {
        self.rules.entry(resolve(path).0.into()).or_insert(Sight::Hidden);
    }

    /// Hides an answer, with all in it. It need not be there yet.
    pub fn seal(&mut self, path: &Path) {
        let real = resolve(path).0;
        self.rules.retain(|path, _| !Path::new(path).starts_with(&real));
        self.rules.insert(real.into(), Sight::Sealed);
    }

    /// Whether the file can be read under this spelling.
    pub fn shows(&self, path: &Path) -> bool {
        let (real, steps) = resolve(path);
        let is_shown = |path: &Path| self.sight(path) == Some(Sight::Shown);
        is_shown(&real) && steps.iter().all(|(step, _)| is_shown(step) || self.ways.contains_key(step.as_os_str()))
    }

    /// Whether something that is shown lies in this folder.
    pub fn leads_through(&self, folder: &Path) -> bool {
        self.changes().any(|(path, is_shown)| is_shown && path.starts_with(folder))
    }

    pub fn seals_in(&self, folder: &Path) -> bool {
        let real = resolve(folder).0;
        self.rules.iter().any(|(path, sight)| *sight == Sight::Sealed && Path::new(path).starts_with(&real))
    }

    /// The paths that are shown where their parents are not.
    pub fn shown_roots(&self) -> impl Iterator<Item = &Path> {
        self.changes().filter(|(_, is_shown)| *is_shown).map(|(path, _)| path)
    }

    /// Each path that is shown where its parent is not, or the other way round. Parents come first.
    pub(super) fn changes(&self) -> impl Iterator<Item = (&Path, bool)> + Clone {
        let rules = self.rules.iter().map(|(path, sight)| (Path::new(path), *sight == Sight::Shown));
        rules.filter(|(path, is_shown)| {
            *is_shown != (path.parent().and_then(|parent| self.sight(parent)) == Some(Sight::Shown))
        })
    }

    /// The folders and links that must be made for shown paths to be found under their spellings.
    pub(super) fn hidden_ways(&self) -> impl Iterator<Item = (&Path, Option<&Path>)> {
        let ways = self.ways.iter().map(|(step, target)| (Path::new(step), target.as_ref().map(Path::new)));
        ways.filter(|(step, _)| self.sight(step) != Some(Sight::Shown))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_rule_decides_and_only_a_grant_opens_a_seal() {
        let top = tempfile::tempdir().unwrap();
        let at = |name: &str| top.path().join(name);
        for folder in ["app/home/python", "app/home/mail", "app/suite/cases", "other"] {
            std::fs::create_dir_all(at(folder)).unwrap();
        }
        std::os::unix::fs::symlink("../other", at("app/out")).unwrap();
        std::os::unix::fs::symlink("../app", at("other/in")).unwrap();
        let mut view = View::default();
        view.hide(&at("app/home"));
        view.seal(&at("app/suite"));
        view.seal(&at("app/later"));
        ["app", "app/home", "app/home/python", "app/suite/cases"].into_iter().for_each(|name| view.show(&at(name)));
        let all =
            ["app/x", "app/home/python", "app/home/mail", "app/suite/cases", "app/later/x", "app/out", "other/in"];
        let shown = |view: &View| all.into_iter().filter(|name| view.shows(&at(name))).collect::<Vec<_>>();
        assert_eq!(shown(&view), ["app/x", "app/home/python"]);
        view.grant(&at("other/in"));
        assert_eq!(shown(&view), ["app/x", "app/home/python", "app/home/mail", "other/in"]);
        view.grant(&at("app/suite/cases"));
        assert!(view.shows(&at("app/suite/cases")) && !view.shows(&at("app/suite")));
    }
}
