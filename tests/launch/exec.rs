//! `exec` and `whereami` against this machine's own kernel.

use std::fs;
use std::process::Command;

use serde_json::json;

use crate::support::{BINARY, command, have, rankplan, run};

const SECOND_OF_TWO: [(&str, &str); 4] = [
    ("OMPI_COMM_WORLD_RANK", "1"),
    ("OMPI_COMM_WORLD_SIZE", "2"),
    ("OMPI_COMM_WORLD_LOCAL_RANK", "1"),
    ("OMPI_COMM_WORLD_LOCAL_SIZE", "2"),
];

/// A folder with `job.json`, whose second rank has the last CPU that this process may use, and that CPU.
fn plan_for_this_machine() -> (tempfile::TempDir, u32) {
    let allowed = rankplan("whereami").json();
    let last: u32 = allowed["cpus"].as_str().unwrap().rsplit([',', '-']).next().unwrap().parse().unwrap();
    let folder = tempfile::tempdir().unwrap();
    let cores = [last + 1, last].map(|cpu| json!({"cpus": cpu.to_string(), "numa": 0}));
    let gpus = [0, 1].map(|index| json!({"index": index, "cpus": cores[index]["cpus"]}));
    let node = json!({"schema": "rankplan.node/1", "cores": cores, "gpus": gpus});
    run(command("plan --node - -N 1 --format json -o job.json").current_dir(&folder), node.to_string()).ok();
    (folder, last)
}

#[test]
fn exec_binds_and_becomes_the_program() {
    let (folder, cpu) = plan_for_this_machine();
    let mut exec = command("exec --plan job.json -- sh -c");
    exec.arg("grep Cpus_allowed_list /proc/self/status; echo $PPID $OMP_NUM_THREADS $CUDA_VISIBLE_DEVICES; cat; exit 7");
    let ran = run(exec.envs(SECOND_OF_TWO).current_dir(&folder), "input");
    let wanted = format!("Cpus_allowed_list:\t{cpu}\n{} 1 1\ninput", std::process::id());
    assert_eq!((ran.status, ran.stdout), (7, wanted));
}

#[test]
fn the_memory_policy_is_inherited_by_the_program() {
    let (folder, _) = plan_for_this_machine();
    if !have(["numactl"]) || run(Command::new("numactl").args(["--membind=0", "true"]), "").status != 0 {
        return crate::support::skip("memory policies cannot be set here");
    }
    for (flag, policy) in
        [("preferred", "preferred"), ("bind", "bind"), ("interleave", "interleave"), ("inherit", "default")]
    {
        let mut exec = command(&format!("exec --plan job.json --memory {flag} -- numactl --show"));
        let shown = run(exec.envs(SECOND_OF_TWO).current_dir(&folder), "").ok();
        assert!(shown.starts_with(&format!("policy: {policy}\n")), "{shown}");
    }
}

#[test]
fn whereami_reports_what_exec_did() {
    let (folder, cpu) = plan_for_this_machine();
    let mut exec = command(&format!("exec --plan job.json -- {BINARY} whereami"));
    let ran = run(exec.envs(SECOND_OF_TWO).current_dir(&folder), "");
    let line = ran.json();
    assert_eq!(ran.stdout.lines().count(), 1);
    assert_eq!(
        json!([line["schema"], line["rank"], line["local_rank"], line["cpus"], line["gpus"]]),
        json!(["rankplan.whereami/1", 1, 1, cpu.to_string(), ["1"]])
    );
}

#[test]
fn without_a_plan_this_machine_is_probed() {
    let mut exec = command(&format!("exec -c 1 --smt 1 --gpus-per-rank 0 --rebind -- {BINARY} whereami"));
    let ran = run(&mut exec, "");
    assert!(ran.json()["cpus"].as_str().unwrap().parse::<u32>().is_ok(), "{ran:#?}");
    assert!(ran.stderr.contains("exec-without-launcher"), "{ran:#?}");
}

#[test]
fn a_cpu_that_the_kernel_withholds_stops_the_rank() {
    let node = r#"{"schema":"rankplan.node/1","cores":[{"cpus":"8191"}]}"#;
    for flags in ["", "--rebind"] {
        let ran = run(&mut command(&format!("exec --node - {flags} -- echo started")), node);
        ran.refused("CPUs 8191, but it is confined to");
    }
}

#[test]
fn bad_input_gets_the_cause_and_a_hint() {
    let (folder, _) = plan_for_this_machine();
    fs::write(folder.path().join("cut.json"), "{\"schema\":").unwrap();
    let exec =
        |flags: &str| run(command(&format!("exec {flags}")).envs(SECOND_OF_TWO).current_dir(&folder), "");
    exec("--plan job.json -- ./absent").refused("./absent: cannot be started");
    exec("--plan absent.json -- true").refused("absent.json: cannot be read");
    exec("--plan cut.json -- true").refused("cut.json: this is not a plan file");
    exec("--plan - -- true").refused("standard input");
    assert!(exec("--plan job.json --smt 1 -- true").stderr.contains("cannot be used with"));
    assert!(exec("--plan job.json --node summit -- true").stderr.contains("cannot be used with"));
}
