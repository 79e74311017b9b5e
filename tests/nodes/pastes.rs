//! `rankplan node` on the output of other tools.

use super::column;
use crate::support::{rankplan, rankplan_reading};

#[test]
fn several_files_are_merged() {
    let node = rankplan("node nodes/topo.txt nodes/lscpu.txt nodes/numactl.txt --format json").json();
    assert_eq!(column(&node["gpus"], "cpus"), "0-7,16-23 0-7,16-23 8-15,24-31 8-15,24-31");
    assert_eq!(node["numa_nodes"][1]["memory_bytes"], 64u64 << 30);
}

#[test]
fn a_paste_fills_the_gaps_of_a_shape() {
    let node =
        rankplan("node sockets=2,cores=16,threads=2,siblings=offset nodes/topo.txt --format json").json();
    assert_eq!(column(&node["nics"], "name"), "mlx5_0 mlx5_2");
}

#[test]
fn a_contradiction_names_both_files() {
    let ran = rankplan("node nodes/lscpu.txt polaris");
    ran.refused("lscpu (nodes/lscpu.txt, line 1)");
    ran.refused("(polaris)");
}

#[test]
fn other_text_is_refused_with_the_commands_to_run() {
    rankplan("node lsf-job.env").refused("nvidia-smi topo -m");
    rankplan("node nodes/cluster.jsonl").refused("5 hosts, where one node is needed");
}

#[test]
fn a_dgx_a100s_paste_plans_as_its_preset() {
    let cpus =
        |numa: usize| format!("{}-{},{}-{}", 16 * numa, 16 * numa + 15, 16 * numa + 128, 16 * numa + 143);
    let mut paste = "CPU(s): 256\nThread(s) per core: 2\nSocket(s): 2\nModel name: AMD EPYC 7742 64-Core Processor\nL3 cache: 512 MiB\n".to_owned();
    paste.extend((0..8).map(|numa| format!("NUMA node{numa} CPU(s): {}\n", cpus(numa))));
    for (gpu, numa) in [3, 3, 1, 1, 7, 7, 5, 5].into_iter().enumerate() {
        paste += &format!(
            "GPU{gpu}\t{} X \t{}{}\t{numa}\n",
            "NV12\t".repeat(gpu),
            "NV12\t".repeat(7 - gpu),
            cpus(numa)
        );
    }
    for flags in ["", "--ranks-per-node 24", "--locality socket"] {
        let placed = |node| {
            let plan =
                rankplan_reading(&format!("plan --node {node} --hosts a {flags} --format json"), &paste)
                    .json();
            ["cpus", "gpus"].map(|field| column(&plan["ranks"], field))
        };
        assert_eq!(placed("-"), placed("dgx-a100"), "{flags}");
    }
}
