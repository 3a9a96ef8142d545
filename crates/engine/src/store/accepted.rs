//! The committed list of findings that a team has accepted.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use model::text::{decode, read_bytes};
use model::{Cause, Finding};
use serde::{Deserialize, Serialize};

use super::Table;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Accepted {
    pub id: String,
    pub reason: String,
    pub pair: Option<String>,
    /// `argv[0]`, for a finding that was not one of a pair.
    pub program: Option<String>,
    /// The lines that were wrong, where the id alone stands for any wrong result.
    pub lines: Option<Vec<String>>,
    /// What the rebuild has for each of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rebuilt: Vec<String>,
    /// What a case must use for the bug to show.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<String>,
    /// The words of those lines that cannot have come from the case.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub words: Vec<String>,
    /// What the id was made from, by which `check` knows the bug in a case that it cannot shrink.
    pub cause: Option<Cause>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct List {
    #[serde(default)]
    accept: Vec<Accepted>,
}

impl Accepted {
    pub fn id_for(&self, pair: Option<&str>) -> Option<&str> {
        (self.pair.is_none() || self.pair.as_deref() == pair).then(|| self.id.trim())
    }

    pub fn covers(&self, finding: &Finding, program: &str) -> bool {
        self.id_for(finding.pair.as_deref()).is_some_and(|id| id.eq_ignore_ascii_case(&finding.id))
            && self.program.as_ref().is_none_or(|own| own == program)
    }

    fn makes_needless(&self, other: &Accepted) -> bool {
        self.id_for(other.pair.as_deref()).is_some_and(|id| id.eq_ignore_ascii_case(&other.id))
            && (self.program.is_none() || self.program == other.program)
            && (other.lines.is_none() || (&self.lines, &self.rebuilt) == (&other.lines, &other.rebuilt))
    }
}

pub fn read_accepted(path: &Path) -> Result<Vec<Accepted>> {
    // Waits for an `accept` that is writing. Reading says what is wrong with a file that cannot be opened.
    let _lock = path.is_file().then(|| File::open(path).inspect(|file| _ = file.lock_shared()));
    read(path)
}

fn read(path: &Path) -> Result<Vec<Accepted>> {
    let List { accept } = Table::read(path)?.parse()?;
    for accepted in &accept {
        ensure!(
            !accepted.reason.trim().is_empty(),
            "{}: finding {} is accepted without a reason",
            path.display(),
            accepted.id
        );
        ensure!(
            accepted.lines.as_ref().map_or(0, Vec::len) == accepted.rebuilt.len(),
            "{}: finding {} needs one entry in `rebuilt` for each in `lines`; remove it, and accept it again",
            path.display(),
            accepted.id
        );
    }
    Ok(accept)
}

/// Makes the file, or adds to its end. It stays the same file, with its bytes, mode and links.
/// Gives the number of entries that were new.
pub fn add_accepted(path: &Path, entries: &[Accepted]) -> Result<usize> {
    let shown = path.display();
    ensure!(path.is_file() || !path.exists(), "{shown} is not a regular file");
    let open = || -> Result<File> {
        path.parent().map(fs::create_dir_all).transpose()?;
        let file = File::options().append(true).create(true).open(path)?;
        file.lock()?;
        Ok(file)
    };
    let mut file = open().with_context(|| format!("cannot write {shown}"))?;
    let mut known = read(path)?;
    let before = known.len();
    for entry in entries {
        known.extend((!known.iter().any(|other| other.makes_needless(entry))).then(|| entry.clone()));
    }
    let accept = known.split_off(before);
    let added = accept.len();
    if added > 0 {
        let bytes = read_bytes(path, u64::MAX)?;
        let text = decode(&bytes);
        let gap = if text.is_empty() {
            ""
        } else if text.ends_with('\n') {
            "\n"
        } else {
            "\n\n"
        };
        let addition = gap.to_owned() + &toml::to_string(&List { accept })?;
        ensure!(
            (text + &addition).parse::<toml::Table>().is_ok(),
            "{shown} has `accept = [...]`; write its entries as [[accept]] tables"
        );
        // Half an entry, as on a full disk, would spoil the file.
        let written =
            file.write_all(&saved_like(&bytes, &addition)).inspect_err(|_| _ = file.set_len(bytes.len() as u64));
        written.with_context(|| format!("cannot write {shown}"))?;
    }
    Ok(added)
}

/// The text with the encoding and the line ends of a file.
fn saved_like(file: &[u8], text: &str) -> Vec<u8> {
    let (old, encoding, _) = encoding_rs::UTF_8.decode(file);
    let text = if old.contains("\r\n") { text.replace('\n', "\r\n") } else { text.to_owned() };
    match encoding {
        _ if encoding == encoding_rs::UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        _ if encoding == encoding_rs::UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => text.into_bytes(),
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn entry(id: impl ToString) -> [Accepted; 1] {
        [Accepted { id: id.to_string(), reason: "déjà vu".into(), ..Accepted::default() }]
    }

    #[test]
    fn the_file_keeps_its_bytes_its_mode_and_its_links() {
        let utf16 = "\u{feff}# é\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for saved in [b"# caf\xe9".to_vec(), b"\xef\xbb\xbf\r\n# a\r\n\r\n\r\n".to_vec(), utf16] {
            let folder = tempfile::tempdir().unwrap();
            let [shared, soft, hard] = ["shared", "soft", "hard"].map(|name| folder.path().join(name));
            fs::write(&shared, &saved).unwrap();
            fs::set_permissions(&shared, fs::Permissions::from_mode(0o602)).unwrap();
            symlink(&shared, &soft).and(fs::hard_link(&shared, &hard)).unwrap();
            assert_eq!([1, 1].map(|id| add_accepted(&soft, &entry(id)).unwrap()), [1, 0]);
            assert!(fs::read(&hard).unwrap().starts_with(&saved) && soft.is_symlink());
            assert_eq!(shared.metadata().unwrap().permissions().mode() & 0o777, 0o602);
            assert_eq!(read_accepted(&hard).unwrap()[0].reason, "déjà vu");
        }
    }

    #[test]
    fn writers_beside_each_other_add_each_entry_once() {
        let folder = tempfile::tempdir().unwrap();
        let path = &folder.path().join("new/accepted.toml");
        std::thread::scope(|scope| {
            for writer in 0..6 {
                scope.spawn(move || {
                    (0..10).for_each(|id| _ = add_accepted(path, &entry(writer / 2 * 10 + id)).unwrap())
                });
            }
        });
        assert_eq!(read_accepted(path).unwrap().len(), 30);
    }
}
