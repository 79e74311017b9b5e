//! Shapes, node files, hwloc and NCCL XML, pastes and files of probes, and planning on what they give.
#![no_main]

use rankplan_core::hosts::Hosts;
use rankplan_core::node::{Cluster, Node};
use rankplan_core::plan::{Options, Plan};
use rankplan_fuzz::{draw, use_plan};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(cluster) = Node::named(text).map(Cluster::from).or_else(|_| Cluster::parse(text)) else { return };
    draw(&cluster.report());
    if let Some(node) = cluster.only_node() {
        if node.cores().len() > 256 {
            return;
        }
        draw(&node.report());
        assert_eq!(Node::parse(&node.to_json()).unwrap().cores(), node.cores());
    }
    let hosts = cluster.hosts().unwrap_or_else(|| Hosts::parse("n1").unwrap());
    if let Ok(plan) = Plan::new(&cluster, hosts, &Options::default()) {
        use_plan(&plan);
    }
});
