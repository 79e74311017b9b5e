//! Four pretend hosts of 16 CPUs, on which real launchers run what `rankplan plan` wrote.

use std::fmt::Write as _;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{BINARY, Ran, command, have, have_namespaces, repository, run};

/// A pretend host as rankplan takes it: core k has the CPUs k and k + 8.
pub const NODE: &str = "sockets=2,cores=8,threads=2,siblings=offset,gpus=4";
const NODE_FOR_HWLOC: &str = "pack:2 [numa] core:4 pu:2(indexes=0,8,1,9,2,10,3,11,4,12,5,13,6,14,7,15)";

/// Only a hung launcher comes near these.
const SECONDS_IN_ALL: &str = "400";
const SECONDS_A_STEP: u32 = 60;

pub struct Cluster {
    folder: TempDir,
    has_slurm: bool,
    /// Each step's shell command, and whether its ranks must land as its plan says.
    steps: Vec<(String, bool)>,
}

impl Cluster {
    /// A cluster on which each program goes by the name beside it; `None` if the test must be skipped.
    pub fn with(programs: &[(&str, &Path)]) -> Option<Self> {
        let needed = ["rustc", "lstopo-no-graphics", "nsenter"].map(Path::new);
        if !have(programs.iter().map(|(_, path)| *path).chain(needed)) || !have_namespaces() {
            return None;
        }
        let cluster = Self { folder: tempfile::tempdir().unwrap(), has_slurm: false, steps: Vec::new() };
        let bin = cluster.folder.path().join("bin");
        fs::create_dir(&bin).unwrap();
        symlink(BINARY, bin.join("rankplan")).unwrap();
        for (name, path) in programs {
            fs::write(bin.join(name), format!("#!/bin/sh\nexec '{}' \"$@\"\n", path.display())).unwrap();
            fs::set_permissions(bin.join(name), fs::Permissions::from_mode(0o755)).unwrap();
        }
        let mut rustc = Command::new("rustc");
        rustc
            .args(["--edition=2024", "--crate-type=cdylib", "-Dwarnings", "-o"])
            .arg(cluster.folder.path().join("affinity.so"));
        run(rustc.arg(repository("tests/launch/affinity_shim.rs")), "").ok();
        cluster.allow_cpus("0xffff");
        Some(cluster)
    }

    pub fn and_slurm(self) -> Option<Self> {
        have(["slurmctld", "slurmd", "srun", "munged"]).then_some(Self { has_slurm: true, ..self })
    }

    /// Shows hwloc only these CPUs of each host, as a cgroup would.
    pub fn allow_cpus(&self, mask: &str) {
        let arguments = ["--force", "--input", NODE_FOR_HWLOC, "--restrict", mask, "node.xml"];
        run(Command::new("lstopo-no-graphics").args(arguments).current_dir(&self.folder), "").ok();
    }

    fn step_folder(&self, step: usize) -> PathBuf {
        self.folder.path().join(step.to_string())
    }

    /// Runs `rankplan plan` for the next step, and returns the command that starts `rankplan whereami` by it.
    pub fn plan(&self, flags: &str) -> String {
        let folder = self.step_folder(self.steps.len());
        fs::create_dir_all(&folder).unwrap();
        let node = if flags.contains("--node ") { String::new() } else { format!("--node {NODE}") };
        let arguments = format!("plan {node} {flags} --plan-file plan.json -o written -- rankplan whereami");
        let ran = run(command(&arguments).current_dir(&folder), "");
        assert_eq!(ran.status, 0, "{flags}: {ran:#?}");
        let beside_a_file =
            ran.stderr.lines().last().filter(|line| line.ends_with(" whereami")).map(str::to_owned);
        beside_a_file.unwrap_or_else(|| fs::read_to_string(folder.join("written")).unwrap())
    }

    /// Adds a step whose ranks must land as the last [`plan`](Self::plan) says.
    pub fn expect_planned(&mut self, command: &str) {
        self.steps.push((command.to_owned(), true));
    }

    /// Adds a step for the test to judge, and returns its place among the results.
    pub fn attempt(&mut self, command: &str) -> usize {
        self.steps.push((command.to_owned(), false));
        self.steps.len() - 1
    }

    /// Starts the hosts, runs the steps one after another, and checks those that have a plan.
    pub fn run(self) -> Vec<Ran> {
        let mut job = String::new();
        for (step, (command, _)) in self.steps.iter().enumerate() {
            fs::create_dir_all(self.step_folder(step)).unwrap();
            fs::write(self.step_folder(step).join("step.sh"), command).unwrap();
            // Open MPI 5 now and then fails to exit after its ranks have, so a step that timed out runs again.
            let run = format!(
                "timeout --kill-after=5 {SECONDS_A_STEP} bash -eo pipefail step.sh >stdout 2>stderr </dev/null"
            );
            writeln!(
                job,
                "(cd {step}; set +e; for _ in 1 2 3; do {run}; echo $? >status; grep -qxE '124|137' status || break; done)"
            )
            .unwrap();
        }
        fs::write(self.folder.path().join("job.sh"), job).unwrap();
        let mut hosts = Command::new("timeout");
        hosts.args([
            "--signal=KILL",
            SECONDS_IN_ALL,
            "unshare",
            "-numipf",
            "--kill-child",
            "--mount-proc",
            "bash",
        ]);
        hosts.arg(repository("tests/launch/cluster.sh")).args(self.has_slurm.then_some("slurm"));
        run(hosts.current_dir(&self.folder).env_clear().env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin"), "")
            .ok();

        let results = self.steps.iter().enumerate().map(|(step, (command, is_planned))| {
            let read = |name| fs::read_to_string(self.step_folder(step).join(name)).unwrap();
            let ran = Ran {
                status: read("status").trim().parse().unwrap(),
                stdout: read("stdout"),
                stderr: read("stderr"),
            };
            if *is_planned {
                assert_eq!(
                    (ran.status, landed(&ran)),
                    (0, planned(&read("plan.json"))),
                    "{command}\n{ran:#?}"
                );
            }
            ran
        });
        results.collect()
    }
}

/// The number, host, CPUs and GPUs of each rank that printed a line, by number.
pub fn landed(ran: &Ran) -> Vec<String> {
    let lines = ran.stdout.lines().filter(|line| line.starts_with('{'));
    let mut ranks: Vec<Value> = lines.map(|line| line.parse().unwrap()).collect();
    ranks.sort_by_key(|rank| rank["rank"].as_u64());
    ranks.iter().map(summary).collect()
}

fn planned(plan: &str) -> Vec<String> {
    let mut plan: Value = plan.parse().unwrap();
    let ranks = plan["ranks"].as_array_mut().unwrap();
    for rank in ranks.iter_mut() {
        // Tests give a plan for any hosts the first ones.
        rank["host"] = json!(rank["host"].as_str().unwrap().replace("host", "node0"));
    }
    ranks.iter().map(summary).collect()
}

fn summary(rank: &Value) -> String {
    ["rank", "host", "cpus", "gpus"].map(|field| rank[field].to_string().replace('"', "")).join(" ")
}
