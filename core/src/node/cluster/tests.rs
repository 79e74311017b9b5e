//! Clusters as launchers print them, and what comparing them finds.

use proptest::prelude::*;

use crate::node::{Cluster, ClusterReader, Description, Node, NumaNode, Port};

fn probe(host: &str, change: impl FnOnce(&mut Description)) -> String {
    let mut node = Description::from(Node::named("juwels-booster").unwrap());
    node.host = Some(host.to_owned());
    node.gpu_driver = Some("550.54".to_owned());
    node.findings.clear();
    node.numa_nodes = vec![NumaNode { id: 0, memory_bytes: Some((512 << 30) - 4096 * host.len() as u64) }];
    for gpu in &mut node.gpus {
        gpu.uuid = Some(format!("GPU-{host}-{}", gpu.index));
        gpu.pci = format!("0000:0{}:00.0", gpu.index).parse().ok();
    }
    node.nics.iter_mut().for_each(|nic| nic.set_ports(vec![port(true, 200_000)]));
    change(&mut node);
    Node::new(node).unwrap().to_json()
}

fn port(up: bool, mbps: u32) -> Port {
    Port { number: 1, up: Some(up), mbps: Some(mbps), link_layer: None }
}

fn usual(host: &str) -> String {
    probe(host, |_| ())
}

fn without_a_gpu(host: &str) -> String {
    probe(host, |node| drop(node.gpus.remove(1)))
}

fn found(lines: &[String]) -> Vec<String> {
    let findings = Cluster::parse(&lines.join("\n")).unwrap().findings();
    findings.iter().map(|found| format!("{} {}: {}", found.severity, found.check, found.message)).collect()
}

#[test]
fn hosts_that_differ_only_in_identity_share_a_shape() {
    let cluster = Cluster::parse(&["n10", "n9", "n8"].map(usual).join("\r\n")).unwrap();
    assert_eq!((cluster.nodes().len(), cluster.findings().len()), (1, 0));
    assert_eq!(cluster.hosts().unwrap().folded(), "n[8-10]");
    assert_eq!(cluster.nodes()[0].gpus()[0].uuid, None, "one host's UUID must not select a GPU on another");
}

#[test]
fn each_fault_is_named_with_its_hosts() {
    let smt_off = |node: &mut Description| {
        node.cores.iter_mut().for_each(|core| core.cpus = core.cpus.iter().take(1).collect())
    };
    let lines = [
        without_a_gpu("n1"),
        usual("n2"),
        usual("n3"),
        usual("n4"),
        probe("n5", |node| node.nics[0].set_ports(vec![port(false, 10_000)])),
        probe("n6", |node| node.nics[2].set_ports(vec![port(true, 100_000)])),
        probe("n7", smt_off),
        probe("n8", |node| node.gpu_driver = Some("535.10".to_owned())),
        probe("n9", |node| node.numa_nodes[0].memory_bytes = Some(480 << 30)),
        without_a_gpu("n10"),
    ];
    assert_eq!(
        found(&lines),
        [
            "error gpu-missing: n[1,10]: 3 GPUs, not 4; none at 0000:01:00.0",
            "error port-down: n5: mlx5_0 is down",
            "warning driver-differs: n8: GPU driver 535.10, not 550.54",
            "warning node-differs: n9: 480 GiB of memory, not 512 GiB",
            "warning port-slow: n6: mlx5_2 runs at 100 Gb/s, not 200 Gb/s",
            "warning smt-differs: n7: 1 thread a core, not 2 threads a core",
        ]
    );
}

#[test]
fn of_two_hosts_the_poorer_is_the_odd_one() {
    assert!(found(&[without_a_gpu("a"), usual("b")])[0].starts_with("error gpu-missing: a:"));
}

#[test]
fn another_kind_of_machine_is_not_a_broken_one() {
    let plain = probe("cpu1", |node| (node.cpu_model, node.gpus) = (Some("Xeon".to_owned()), Vec::new()));
    assert_eq!(
        found(&[usual("a"), usual("b"), plain]),
        ["warning mixed-kinds: the hosts have 2 processor models"]
    );
}

#[test]
fn hosts_whose_caches_differ_still_outnumber_a_broken_pair() {
    let paired = |host, core: usize| probe(host, |node| node.cores[core].l3 = Some(99));
    let lines = [paired("a", 0), paired("b", 4), paired("c", 7), without_a_gpu("d1"), without_a_gpu("d2")];
    assert_eq!(found(&lines), ["error gpu-missing: d[1-2]: 3 GPUs, not 4; none at 0000:01:00.0"]);
}

#[test]
fn hosts_are_found_by_short_or_full_name() {
    let cluster = Cluster::parse(&[usual("a.site"), without_a_gpu("b"), usual("c.site")].join("\n")).unwrap();
    assert_eq!(["A", "a.site", "b.site"].map(|host| cluster.shape_of(host).unwrap()), [0, 0, 1]);
    for stranger in ["d", "a.elsewhere"] {
        assert!(cluster.shape_of(stranger).unwrap_err().hint().unwrap().contains("a.site,b,c.site"));
    }
    let single = Cluster::parse(&usual("a")).unwrap();
    assert_eq!((single.shape_of("d"), single.hosts()), (Ok(0), None));
}

#[test]
fn damage_is_refused_with_its_line() {
    let whole = usual("a");
    for (second, cause) in [
        (whole[..500].to_owned() + "\n" + &usual("b"), "cut off"),
        (without_a_gpu("a"), "described differently here and in line 1"),
        (whole.replace("node/1", "plan/1"), "rankplan.plan/1"),
    ] {
        let error = Cluster::parse(&format!("{whole}\n{second}")).unwrap_err();
        assert!(error.message().contains(cause) && error.line() == Some(2), "{error}");
    }
}

#[test]
fn a_launchers_failure_among_the_probes_is_a_warning() {
    let lines = [
        "$ srun rankplan probe".to_owned(),
        usual("a"),
        "srun: error: c: task 2: Killed".to_owned(),
        usual("b"),
    ];
    assert!(found(&lines)[0].starts_with("warning probe-lines-skipped: skipped 1 line"));
}

#[test]
fn a_probe_that_was_laid_out_again_reads_the_same() {
    let pretty = format!("{:#}", serde_json::from_str::<serde_json::Value>(&usual("a")).unwrap());
    assert_eq!(Node::parse(&pretty), Node::parse(&usual("a")));
}

/// How a launcher prints one piece of a task's line.
type Printer = fn(usize, &str) -> String;

const LAUNCHERS: [Printer; 6] = [
    |_, piece| piece.to_owned(),
    |task, piece| format!("{task:2}: {}\n", piece.trim_end_matches('\n')),
    |task, piece| format!("host{task}: {}\n", piece.trim_end_matches('\n')),
    |task, piece| format!("[{task}] {}\n", piece.trim_end_matches('\n')),
    |task, piece| format!("[1,{task}]<stdout>:{piece}"),
    |task, piece| format!("[1,{task}]<stdout>: {piece}"),
];

proptest! {
    #![proptest_config(crate::testing::seeded(48))]

    #[test]
    fn pieces_in_any_order_give_the_same_cluster(
        launcher in 0..LAUNCHERS.len(),
        turns in prop::collection::vec(0..4usize, 0..30),
        padding in 0..1100usize,
        feed_size in 1..5000usize,
    ) {
        let padded = |host| probe(host, |node| node.name = Some("a ".repeat(550)[..padding].to_owned()));
        let lines = [padded("n1"), without_a_gpu("n2"), padded("n3"), usual("n4")].map(|line| line + "\n");
        let mut rests = lines.each_ref().map(String::as_str);
        let mut mixed = String::new();
        for task in turns.into_iter().chain((0..4).cycle().take(40)) {
            let piece;
            (piece, rests[task]) = rests[task].split_at(rests[task].len().min(1024));
            if !piece.is_empty() {
                mixed += &LAUNCHERS[launcher](task, piece);
            }
        }
        let mut reader = ClusterReader::default();
        for chunk in mixed.as_bytes().chunks(feed_size) {
            reader.feed(str::from_utf8(chunk).unwrap()).unwrap();
        }
        let (cluster, wanted) = (reader.finish().unwrap(), Cluster::parse(&lines.concat()).unwrap());
        prop_assert_eq!(&cluster.hosts, &wanted.hosts);
        prop_assert_eq!(cluster.to_json(), wanted.to_json());
    }
}
