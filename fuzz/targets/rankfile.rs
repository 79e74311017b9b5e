//! ERF files, Open MPI rankfiles, jsrun commands and plan files.
#![no_main]

use rankplan_core::launcher::read::{Options, check};
use rankplan_core::node::Node;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let node = Node::named("sockets=2,cores=12,threads=4,gpus=6,l3=2,reserved=20").unwrap();
    if let Ok(plan) = check(text, Some(&node.into()), &Options::default()) {
        rankplan_fuzz::use_plan(&plan);
    }
});
