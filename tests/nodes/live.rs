//! The probe of the machine that runs the tests, against what hwloc and lscpu say of it.

use std::process::Command;

use serde_json::Value;

use super::column;
use crate::support::{BINARY, have, rankplan, rankplan_reading, run};

fn output(program: &str, arguments: &[&str]) -> String {
    run(Command::new(program).args(arguments).env("LC_ALL", "C"), "").ok()
}

fn node(text: &str) -> Value {
    rankplan_reading("node - --format json", text).json()
}

#[test]
fn the_probe_agrees_with_hwloc() {
    if have(["lstopo-no-graphics"]) {
        let ours = rankplan("probe --ignore-affinity --format json").json();
        let theirs = node(&output("lstopo-no-graphics", &["--of", "xml"]));
        for field in ["cpus", "package", "numa"] {
            assert_eq!(column(&ours["cores"], field), column(&theirs["cores"], field), "{field}");
        }
    }
}

#[test]
fn the_probe_agrees_with_every_form_of_lscpu() {
    if !have(["lscpu"]) {
        return;
    }
    let ours = rankplan("probe --ignore-affinity --format json").json();
    let cores = column(&ours["cores"], "cpus");
    for arguments in [&["-p"][..], &["-e"], &["-e", "-J"]] {
        // A cgroup may keep some of lscpu's cores from the probe.
        let theirs = column(&node(&output("lscpu", arguments))["cores"], "cpus");
        let mut theirs = theirs.split(' ');
        assert!(cores.split(' ').all(|core| theirs.any(|other| other == core)), "{arguments:?}: {cores}");
    }
    let (plain, json) = (node(&output("lscpu", &[])), node(&output("lscpu", &["-J"])));
    assert_eq!(plain["cores"], json["cores"]);
    assert_eq!(
        plain["cores"].as_array().unwrap().len(),
        node(&output("lscpu", &["-p"]))["cores"].as_array().unwrap().len()
    );
}

#[test]
fn under_taskset_the_probe_has_what_hwloc_has() {
    if !have(["taskset", "lstopo-no-graphics"]) {
        return;
    }
    let whole = column(&rankplan("probe --format json").json()["cores"], "cpus");
    let cpu = whole.rsplit([' ', ',', '-']).next().unwrap();
    let bound = |command: &[&str]| node(&output("taskset", &[&["-c", cpu], command].concat()));
    let ours = bound(&[BINARY, "probe", "--format", "json"]);
    let theirs = bound(&["lstopo-no-graphics", "--restrict", "binding", "--of", "xml"]);
    assert_eq!([column(&ours["cores"], "cpus"), column(&theirs["cores"], "cpus")], [cpu, cpu]);
    assert_eq!(column(&ours["findings"], "check").contains("cpus-limited"), whole != cpu);
    assert_eq!(
        bound(&[BINARY, "probe", "--ignore-affinity", "--format", "json"])["cores"],
        rankplan("probe --ignore-affinity --format json").json()["cores"]
    );
}

#[test]
fn a_probe_is_one_line_that_reads_back_whole() {
    let line = rankplan("probe --format json").ok();
    assert_eq!(line.lines().count(), 1);
    assert_eq!(rankplan_reading("node - --format json", &line).ok(), line);
}
