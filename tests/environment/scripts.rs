//! Job scripts and pod specifications are judged by what is in force at the launch.

use serde_json::json;

use super::diagnosis::assert_finds;
use super::report_of;
use crate::support::rankplan_reading;

const LOOPBACK: &[&str] = &["master-addr-loopback"];
const EARLY: &[&str] = &["script-rank-expanded-early"];

/// Scripts for two nodes with four tasks on each.
#[track_caller]
fn assert_scripts_give(wanted: &[&str], bodies: &[&str]) {
    for body in bodies {
        assert_finds("", &[(&format!("#SBATCH -N 2 --ntasks-per-node=4|{body}"), wanted)]);
    }
}

#[test]
fn what_may_not_reach_the_launch_is_not_judged() {
    assert_scripts_give(
        &[],
        &[
            "test -n \"$A\" && export MASTER_ADDR=localhost|srun a",
            "test -n \"$A\" &&|  export MASTER_ADDR=localhost|srun a",
            "export MASTER_ADDR=localhost|test -n \"$A\" && unset MASTER_ADDR|srun a",
            "MASTER_ADDR=localhost WORLD_SIZE=1 python smoke.py|srun a",
            "MASTER_ADDR=localhost srun -N1 -n1 smoke|srun a|MASTER_ADDR=localhost python plot.py",
            "mpirun -np 1 -x MASTER_ADDR=localhost smoke|mpirun a",
            "MASTER_ADDR=localhost python smoke.py|python train.py",
            "srun a|export MASTER_ADDR=localhost",
            "export MASTER_ADDR=localhost|for i in 1 2; do srun -N1 -n1 a $i & done",
            "export MASTER_ADDR=localhost|srun --ntasks-per-node=1 torchrun --standalone a.py",
        ],
    );
    let either = "#SBATCH -N 2\ntest -n \"$A\" || export MASTER_ADDR=localhost\nsrun a";
    assert_eq!(report_of("", either)["findings"], json!([]));
}

#[test]
fn what_is_in_force_at_the_launch_is_judged() {
    assert_scripts_give(
        LOOPBACK,
        &[
            "cd run && MASTER_ADDR=localhost srun a",
            "MASTER_ADDR=localhost python train.py",
            "true && true; export MASTER_ADDR=localhost|srun a",
            "export MASTER_ADDR=localhost|MASTER_ADDR=n1 ./prepare|srun a",
            "export MASTER_ADDR=localhost|srun a|unset MASTER_ADDR|srun rm -r /tmp/a",
            "export MASTER_ADDR=localhost|srun a|export MASTER_ADDR=n1",
            "export MASTER_ADDR=localhost|for n in a b; do srun -N1 -w $n a & done",
            "srun --ntasks-per-node=1 torchrun --nnodes=2 --master_addr=localhost a.py",
            "srun -n 2 -N 2 --ntasks-per-node=1 bash -c 'torchrun --nnodes 2 --rdzv-endpoint 127.0.0.1:29500 a.py'",
        ],
    );
    assert_scripts_give(&["secret-present"], &["HF_TOKEN=abcdef python fetch.py|srun a"]);
}

#[test]
fn a_spawner_in_every_task_is_found() {
    assert_scripts_give(&["spawner-times-tasks"], &["srun torchrun --nnodes=2 --nproc_per_node=4 a.py"]);
    assert_scripts_give(
        &[],
        &[
            "srun --ntasks-per-node=1 torchrun --nproc_per_node=4 a.py",
            "srun -n $SLURM_NNODES torchrun --nproc_per_node=4 a.py",
            "torchrun --nproc_per_node=4 smoke.py|srun python a.py",
        ],
    );
}

#[test]
fn a_rank_exported_by_the_batch_shell_is_found() {
    assert_scripts_give(EARLY, &["export LOCAL_RANK=$SLURM_LOCALID|srun a", "RANK=${SLURM_PROCID} srun a"]);
    assert_scripts_give(
        &[],
        &[
            "export RANK=$SLURM_PROCID|srun --ntasks-per-node=1 torchrun a.py",
            "export RANK=$SLURM_PROCID|srun bash -c 'RANK=$SLURM_PROCID a'",
            "export RANK=$SLURM_PROCID|unset RANK|srun a",
            "export LOCAL_RANK=$SLURM_LOCALID|srun --ntasks-per-node=1 a",
            "export LOCAL_RANK=$SLURM_LOCALID|python a.py",
        ],
    );
}

#[test]
fn directives_add_up() {
    let count =
        |what: &str, text: &str| rankplan_reading(&format!("count {what} -"), text.replace('|', "\n"));
    let parts = "#SBATCH -N 1 --ntasks-per-node=4|#SBATCH hetjob|#SBATCH -N 4|#SBATCH --ntasks-per-node=2";
    for (what, text, wanted) in [
        ("nodes", "#BSUB -n 16|#BSUB -R \"span[ptile=8]\"", 2),
        ("nodes", "#BSUB -R 'rusage[mem=4] span[ptile=8]' -R select[a]|#BSUB -n 17", 3),
        ("nodes", "#BSUB -n 16 -R span[hosts=1]", 1),
        ("nodes", "#BSUB -n 1", 1),
        ("nodes", parts, 5),
        ("ranks", parts, 12),
    ] {
        assert_eq!(count(what, text).ok(), format!("{wanted}\n"), "{text}");
    }
    for text in [
        "#BSUB -n 16",
        "#BSUB -n 8,16 -R span[ptile=8]",
        "#BSUB -n 9 -R '1*{span[ptile=1]} + 8*{span[ptile=4]}'",
        "#$ -pe mpi 16",
        "#SBATCH -N 1|#SBATCH hetjob|#SBATCH -N 2-4",
    ] {
        count("nodes", text).refused("do not say on how many nodes");
    }
}

#[test]
fn a_pod_is_judged_by_the_container_that_runs_the_job() {
    let sidecar = "- name: metrics|  env:|  - name: MASTER_ADDR|    value: localhost";
    let trainer = "- name: a|  env:|  - {name: NNODES, value: '2'}";
    let pod = json!({"containers": [
        {"env": [{"name": "NNODES", "value": "2"}]},
        {"env": [{"name": "MASTER_ADDR", "value": "localhost"}]},
    ]});
    assert_finds(
        "",
        &[
            (&format!("containers:|{trainer}|{sidecar}"), &[]),
            (&format!("containers:|{sidecar}|{trainer}|  resources: {{limits: {{nvidia.com/gpu: 8}}}}"), &[]),
            (&format!("initContainers:|{sidecar}|containers:|{trainer}"), &[]),
            (&format!("{pod:#}"), &[]),
            (&format!("containers:|{trainer}|  - value: localhost|    name: MASTER_ADDR"), LOOPBACK),
            ("env: [{name: NNODES, value: 2}, {value: \"localhost\", name: MASTER_ADDR}]", LOOPBACK),
        ],
    );
}
