//! `rankplan compare`.

use super::column;
use crate::support::{rankplan, rankplan_reading, repository};

fn probes() -> String {
    std::fs::read_to_string(repository("tests/data/nodes/cluster.jsonl")).unwrap()
}

#[test]
fn odd_hosts_are_named_and_set_the_exit_status() {
    let ran = rankplan("compare nodes/cluster.jsonl --format json");
    assert_eq!(column(&ran.json()["groups"], "hosts"), "n[01-03] n04 n05");
    assert_eq!(
        (ran.status, column(&ran.json()["findings"], "check")),
        (1, "gpu-missing port-slow".to_owned())
    );

    let only_slow: String = probes().split_inclusive('\n').filter(|line| !line.contains("n04")).collect();
    assert_eq!(
        ["compare -", "compare - --strict"].map(|arguments| rankplan_reading(arguments, &only_slow).status),
        [0, 1]
    );
}

#[test]
fn each_host_is_planned_by_its_own_shape() {
    let plan = rankplan("plan --node nodes/cluster.jsonl --hosts n03,n04.site --format json").json();
    assert_eq!(
        ["host", "cpus"].map(|field| column(&plan["ranks"], field)),
        ["n03 n03 n04.site", "0-1 2-3 2-3"]
    );
    rankplan("plan --node nodes/cluster.jsonl --hosts n09").refused("do not include host `n09`");
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let text = format!("\u{feff}{}", probes().replace('\n', "\r\n"));
    let bytes: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(rankplan_reading("compare -", bytes).stdout, rankplan("compare nodes/cluster.jsonl").stdout);
}

#[test]
fn descriptions_without_a_host_go_by_their_files() {
    let ran = rankplan("compare nodes/lscpu.txt nodes/cluster.jsonl --format json");
    assert!(column(&ran.json()["groups"], "hosts").ends_with("nodes/lscpu.txt"), "{ran:?}");
}

#[test]
fn a_file_without_probes_is_refused() {
    rankplan_reading("compare -", "").refused("empty");
    rankplan_reading("compare -", &probes()[..100]).refused("standard input, line 1");
}

#[test]
fn a_count_takes_the_first_of_the_probed_hosts() {
    let plan = rankplan("plan --node nodes/cluster.jsonl -N 2 --ranks-per-node 1 --format json").json();
    assert_eq!(column(&plan["ranks"], "host"), "n01 n02");
}
