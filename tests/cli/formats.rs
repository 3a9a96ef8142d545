//! What a release stored must open in every later one. Never regenerate tests/fixtures/format-1.

use crate::support::{Desk, each, needs, project};

fn with_fixtures() -> Desk {
    let desk = Desk::new();
    desk.sh("cp -r $PROJECT/tests/fixtures/format-1/* .").ends(0);
    desk
}

#[test]
fn a_suite_of_format_1_opens_whole() {
    let desk = with_fixtures();
    let report = desk.report("check original --suite suite --out now", 0);
    assert_eq!(report["suite"]["results"]["passed"], desk.stored("suite/cases").len());
    assert_eq!(desk.stored("suite/cases").len(), 16);
    assert_eq!(report["notes"], serde_json::json!([]));
    let merged = desk.report("merge suite --suite copy --out now", 0);
    assert_eq!(each(&merged["findings"], "id"), each(&desk.report("report --out results", 0)["findings"], "id"));
    assert_eq!(desk.stored("copy").len(), desk.stored("suite").len());
}

#[test]
fn a_suite_of_format_1_takes_new_cases_and_keeps_its_own_files() {
    let desk = with_fixtures();
    let format =
        || serde_json::from_str::<serde_json::Value>(&desk.read("suite/manifest.json")).unwrap()["format"].take();
    desk.run("check original --suite suite --out now").ends(0);
    assert_eq!(format(), 1);
    desk.sh("mkdir d; for n in 1 2 3 4 5 6; do seq $n 300 > d/$n; done").ends(0);
    desk.run("capture ./original --suite suite -- sh -c './original d/*; true'").ends(0);
    assert_eq!((format(), desk.stored("suite/trees").is_empty()), (2.into(), false));
    desk.sh("cd $PROJECT/tests/fixtures/format-1; find suite/*/ -type f | xargs -I @ cmp @ $OLDPWD/@").ends(0);
    assert_eq!(desk.report("check original --suite suite --out now", 0)["suite"]["results"]["passed"], 17);
}

#[test]
fn a_report_of_schema_1_opens_whole() {
    let desk = with_fixtures();
    let stored: serde_json::Value = serde_json::from_str(&desk.read("results/report.json")).unwrap();
    let read = desk.report("report --out results", 0);
    for (field, value) in stored.as_object().unwrap() {
        assert_eq!(read[field], *value, "{field}");
    }
}

#[test]
fn the_published_schema_is_current_and_fits_reports() {
    let desk = with_fixtures();
    assert_eq!(
        desk.run("generate schema").stdout,
        std::fs::read_to_string(project("docs/report.schema.json")).unwrap()
    );
    needs!("python:jsonschema");
    desk.sh("equivfuzz record original --suite s --cases 20 --format json > recorded.json").ends(0);
    desk.write("wrong.json", r#"{"findings": [{"id": 1}]}"#);
    for (report, status) in [("results/report.json", 0), ("recorded.json", 0), ("wrong.json", 1)] {
        desk.sh(&format!("python3 -m jsonschema -i {report} $PROJECT/docs/report.schema.json")).ends(status);
    }
}
