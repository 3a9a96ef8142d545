//! Finds a program's installed manual page.

use std::path::{Path, PathBuf};

use super::Document;

const USUAL_FOLDERS: [&str; 2] = ["/usr/local/share/man", "/usr/share/man"];

pub fn installed_manual(name: &str) -> Option<Document> {
    let named = std::env::var_os("MANPATH").unwrap_or_default();
    let folders: Vec<PathBuf> = std::env::split_paths(&named)
        .filter(|folder| folder.is_absolute())
        .chain(USUAL_FOLDERS.map(PathBuf::from))
        .collect();
    let name = Path::new(name).file_name()?.to_str()?;
    let pages = ["1", "8", "6"]
        .into_iter()
        .flat_map(|section| [".gz", ""].map(|ending| format!("man{section}/{name}.{section}{ending}")));
    let mut paths = pages.flat_map(|page| folders.iter().map(move |folder| folder.join(&page)));
    paths.find_map(|path| Document::read(&path).ok().flatten())
}
