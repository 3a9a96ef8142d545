//! Takes whole steps and files away from a case.

use model::{FileEntry, FileKind, Verb};

use super::Shrinker;

/// A case with more files is a tree, of which no one file is the input.
const MAX_INLINED: usize = 4;

impl Shrinker<'_> {
    pub(super) fn drop_steps(&mut self) -> Option<()> {
        // A web app is opened in any case.
        let opens = self.best.steps[0].action().is_some_and(|action| action.verb == Verb::Open);
        let kept = usize::from(self.best.steps.len() > 1 && opens);
        self.attempt(|case| drop(case.steps.drain(kept..case.steps.len() - 1)))?;
        self.attempt_each(self.best.steps.len() - 1 - kept, |case, at| drop(case.steps.remove(kept + at)))
    }

    pub(super) fn drop_files(&mut self) -> Option<()> {
        self.attempt(|case| case.files.clear())?;
        // A file manager's world has dozens, and each try costs a session.
        let mut width = if self.best.last_step().terminal().is_some() { self.best.files.len() / 2 } else { 1 };
        while width > 1 {
            let count = self.best.files.len() / width;
            self.attempt_each(count, |case, at| drop(case.files.drain(at * width..(at + 1) * width)))?;
            width /= 2;
        }
        self.attempt_each(self.best.files.len(), |case, at| drop(case.files.remove(at)))
    }

    pub(super) fn make_files_plain(&mut self) -> Option<()> {
        self.attempt(|case| case.files.iter_mut().for_each(|file| file.time = None))?;
        let count = self.best.files.len();
        self.attempt_each(count, |case, at| case.files[at].mode = None)?;
        self.attempt_each(count, |case, at| case.files[at].time = None)?;
        self.attempt_each(count, |case, at| case.files[at].hole = 0)?;
        self.attempt_each(count, |case, at| {
            let file = &case.files[at];
            let source = if file.kind == FileKind::Hardlink { case.file(&file.target) } else { Some(file) };
            if let Some(source) = source.filter(|_| matches!(file.kind, FileKind::Hardlink | FileKind::Fifo)) {
                case.files[at] = FileEntry::file(file.path.clone(), source.content.clone());
            }
        })
    }

    /// Input on stdin is simpler than a file, and one file simpler than two.
    pub(super) fn inline_file(&mut self) -> Option<()> {
        let step = self.best.steps.len() - 1;
        for file in self.best.files.clone().into_iter().filter(|file| file.kind.is_file()).take(MAX_INLINED) {
            let mut line = self.line(step);
            let count = line.items().len();
            line.remove_operands(|name| *name == file.path || name == "-");
            if line.items().len() < count {
                self.attempt(|case| {
                    case.files.retain(|other| other.path != file.path);
                    (case.steps[step].args, case.steps[step].stdin) = (line.render(), file.content);
                })?;
            }
        }
        Some(())
    }
}
