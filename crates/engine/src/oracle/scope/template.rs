//! Fixed arguments, in which AFL's `@@` stands for a generated file.

use bstr::ByteSlice;
use generate::paths;
use generate::samples::ending_of;
use model::text::pattern;
use model::{Bytes, Case, FileEntry, Interface, Step};

const HOLE: &str = "@@";

pub struct Template(Vec<Bytes>);

impl Template {
    pub fn new(args: &[Bytes]) -> Option<Self> {
        (!args.is_empty()).then(|| Template(args.to_vec()))
    }

    pub fn holes(&self) -> usize {
        self.0.iter().filter(|arg| arg.contains_str(HOLE)).count()
    }

    pub fn args(&self) -> &[Bytes] {
        &self.0
    }

    pub fn fits(&self, step: &Step) -> bool {
        let fits = |(own, arg): (&Bytes, &Bytes)| match own.split_once_str(HOLE) {
            Some((before, after)) => {
                let name = arg.strip_prefix(before).and_then(|rest| rest.strip_suffix(after));
                name.is_some_and(|name| !name.is_empty() && !name.starts_with(b"-"))
            }
            None => own == arg,
        };
        self.0.len() == step.args.len() && self.0.iter().zip(&step.args).all(fits)
    }

    /// Keeps the last step, with its data in the files that the holes name, or else on stdin.
    pub fn impose(&self, case: &mut Case, fixtures: &[FileEntry], interface: &Interface) {
        let mut step = case.last_step().clone();
        let (configs, mut data): (Vec<_>, Vec<_>) = case.files.drain(..).partition(|file| interface.is_config(file));
        data.retain(|file| file.kind.is_file() && fixtures.iter().all(|fixture| fixture.path != file.path));
        let piped = FileEntry::file("", std::mem::take(&mut step.stdin));
        if data.is_empty() || !piped.content.is_empty() {
            data.insert(if self.holes() == 0 { 0 } else { data.len() }, piped);
        }
        case.files = [fixtures, &configs].concat();
        if self.holes() == 0 {
            step.stdin = data[0].content.clone();
        }
        let mut data = data.iter().cycle();
        let fill = |arg: &Bytes| {
            let Some(((before, after), source)) =
                arg.split_once_str(HOLE).and_then(|sides| Some((sides, data.next()?)))
            else {
                return arg.clone();
            };
            let (after, name) = (after.to_str_lossy(), source.path.text());
            let stated = pattern!(r"^(?:\.\w+)*").find(&after).map_or("", |found| found.as_str());
            let usual = interface.input.ending.as_deref().unwrap_or(ending_of(&name));
            let path = paths::plain_file(case, if stated.is_empty() { usual } else { stated }, &source.content);
            [before, &path, after[stated.len()..].as_bytes()].concat().into()
        };
        step.args = self.0.iter().map(fill).collect();
        case.steps = vec![step];
    }
}
