//! Finds a program's installed manual page.

use std::path::PathBuf;

use anyhow::Result;

use super::Document;

const USUAL_FOLDERS: [&str; 2] = ["/usr/local/share/man", "/usr/share/man"];

pub fn installed_manual(name: &str) -> Result<Option<Document>> {
    let named = std::env::var_os("MANPATH").unwrap_or_default();
    let folders: Vec<PathBuf> = std::env::split_paths(&named)
        .filter(|folder| folder.is_absolute())
        .chain(USUAL_FOLDERS.map(PathBuf::from))
        .collect();
    let name = name.rsplit('/').next().unwrap_or(name);
    let pages = ["1", "8", "6"]
        .into_iter()
        .flat_map(|section| [".gz", ""].map(|ending| format!("man{section}/{name}.{section}{ending}")));
    let paths = pages.flat_map(|page| folders.iter().map(move |folder| folder.join(&page)));
    paths.filter(|path| path.exists()).find_map(|path| Document::read(&path).transpose()).transpose()
}
