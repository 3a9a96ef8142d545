//! Tests the formats against the programs and crates that usually read them.

use std::io::Write;
use std::process::Command;

use fastrand::Rng;
use model::Vocabulary;

use super::contents::{Member, Payload};
use super::structured::{Content, Structured};
use super::writer::Writer;
use super::{Format, all, by_name, bzip2, gzip, msgpack, tar, xz, zip, zstd};
use crate::Grammar;

const SAMPLES: usize = 25;
/// Each format's reader, and its arguments. It must succeed on the file `f` without a warning.
const READERS: [(&str, &str, &str); 18] = [
    ("gzip", "gzip", "-t < f"),
    ("bzip2", "bzip2", "-t < f"),
    ("xz", "xz", "-t < f"),
    ("zstd", "zstd", "-qt < f"),
    ("tar", "tar", "-tvf f"),
    ("zip", "unzip", "-t f"),
    ("ar", "ar", "tv f"),
    ("cpio", "cpio", "-i --quiet --only-verify-crc < f"),
    ("png", "pngtopam", "-quiet f"),
    ("gif", "giftext", "-z f"),
    ("jpeg", "djpeg", "f"),
    ("bmp", "bmptopnm", "-quiet f"),
    ("netpbm", "pamtopam", "< f"),
    ("wav", "sox", "-V1 -t wav f -n"),
    ("elf", "readelf", "-a f"),
    ("sqlite", "sqlite3", "f 'pragma integrity_check' | grep -x ok"),
    ("makefile", "make", "-n"),
    ("diff", "patch", "-t --dry-run < f; test $? -lt 2"),
];

fn grammar() -> Grammar {
    Grammar::new(&Vocabulary::default(), &[])
}

fn is_installed(program: &str) -> bool {
    let is_found = Command::new("sh").args(["-c", &format!("command -v {program}")]).output().unwrap().status.success();
    if !is_found {
        assert!(std::env::var_os("CI").is_none(), "{program} is not installed");
        // Written past the test harness, which hides what a passing test prints.
        _ = writeln!(std::io::stderr(), "SKIPPED a reader of formats: {program} is not installed");
    }
    is_found
}

/// Runs a script beside the data and its companions. Gives what it printed, as an error if it failed or warned.
fn read(script: &str, format: &dyn Format, data: &[u8], rng: &mut Rng) -> Result<String, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("f"), data).unwrap();
    for file in format.companions(data, rng) {
        std::fs::write(folder.path().join(&*file.path.text()), &file.content.0).unwrap();
    }
    let mut command = Command::new("sh");
    let output = command.args(["-c", script]).env("LC_ALL", "C.UTF-8").current_dir(&folder).output().unwrap();
    let said = String::from_utf8_lossy(&[&output.stderr[..], &output.stdout].concat()).into_owned();
    if output.status.success() && output.stderr.is_empty() { Ok(said) } else { Err(said) }
}

#[test]
fn the_usual_reader_of_each_format_accepts_it() {
    let (grammar, mut refusals) = (grammar(), Vec::new());
    for (name, reader, args) in READERS.into_iter().filter(|(_, reader, _)| is_installed(reader)) {
        let (format, rng) = (by_name(name).unwrap(), &mut Rng::with_seed(1));
        for number in 0..SAMPLES {
            let said = read(&format!("{reader} {args}"), format, &format.make(&grammar, rng), rng).err();
            refusals.extend(said.map(|said| format!("{name} {number}: {said:.200}")));
        }
    }
    assert!(refusals.is_empty(), "{refusals:#?}");
}

#[test]
fn diffs_fit_their_files_exactly_nearly_or_not_at_all() {
    if !is_installed("patch") {
        return;
    }
    let (grammar, rng, diff) = (grammar(), &mut Rng::with_seed(1), by_name("diff").unwrap());
    let patched = |_| read("patch -t < f", diff, &diff.make(&grammar, rng), rng).unwrap_or_else(|said| said);
    let said: Vec<String> = (0..80).map(patched).collect();
    for sign in ["offset", "fuzz", "Reversed", "FAILED"] {
        assert!(said.iter().any(|said| said.contains(sign)), "{sign}");
    }
    let clean = said.iter().filter(|said| said.lines().all(|line| line.starts_with("patching file"))).count();
    assert!(clean >= said.len() / 4, "{clean}");
}

fn round_trips<T: Structured>(is_same: impl Fn(&T::Content, &T::Content) -> bool) {
    let grammar = grammar();
    for seed in 0..60 {
        let out = &mut Writer::new(Some(&grammar), seed);
        let content = T::Content::invent(out);
        let read = T::read(&out.part(|out| T::write(&content, out)));
        assert!(read.is_some_and(|read| is_same(&content, &read)), "{} {seed}", T::NAME);
    }
}

#[test]
fn what_is_packed_can_be_unpacked() {
    let same_payload = |one: &Payload, other: &Payload| one.0 == other.0;
    round_trips::<gzip::Gzip>(same_payload);
    round_trips::<bzip2::Bzip2>(same_payload);
    round_trips::<xz::Xz>(same_payload);
    round_trips::<zstd::Zstd>(same_payload);
    let essence =
        |members: &[Member]| -> Vec<_> { members.iter().map(|it| (it.path.clone(), it.data.clone())).collect() };
    round_trips::<tar::Tar>(|one, other| essence(one) == essence(other));
    round_trips::<zip::Zip>(|one, other| essence(one) == essence(other));
    for seed in 0..200 {
        let data = msgpack::Msgpack::file(&mut Writer::new(None, seed));
        let mut rest = &data[..];
        rmp_serde::from_read::<_, serde::de::IgnoredAny>(&mut rest).unwrap();
        assert!(rest.is_empty());
    }
}

#[test]
fn a_fault_changes_one_field_and_keeps_the_checksum_true() {
    let write = |out: &mut Writer| {
        out.ints(1, &[1, 2, 3]);
        out.int(1, out.bytes.iter().map(|byte| usize::from(*byte)).sum());
    };
    let (grammar, rng) = (grammar(), &mut Rng::with_seed(1));
    for _ in 0..50 {
        let data = Writer::with_fault(&grammar, rng, write);
        let wrong = data.iter().zip([1, 2, 3]).filter(|(written, right)| *written != right).count();
        let is_sum_wrong = data[3] != data[0].wrapping_add(data[1]).wrapping_add(data[2]);
        assert_eq!(wrong + usize::from(is_sum_wrong), 1, "{data:?}");
    }
}

#[test]
fn damaged_files_are_changed_further_and_shrink_to_smaller_ones() {
    let (grammar, rng) = (grammar(), &mut Rng::with_seed(1));
    for format in all().filter(|format| format.prior() <= super::SPECIAL) {
        for _ in 0..12 {
            let mut data = format.make(&grammar, rng);
            for _ in 0..5 {
                format.mutate(&mut data, &grammar, rng);
                format.companions(&data, rng);
            }
            let is_simpler = |simpler: &Vec<u8>| simpler.len() < data.len();
            assert!(format.shrink(&data).iter().all(is_simpler), "{}", format.name());
        }
    }
}
