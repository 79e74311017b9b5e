//! `ucx_info -d`, UCX's tables, and the `NAME=value` lines among them as settings.
#![no_main]

use rankplan_core::env::Variables;
use rankplan_core::ucx::{Devices, Options, Transports};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(devices) = Devices::parse(text) else { return };
    let variables: Variables = text.lines().filter_map(|line| line.split_once('=')).collect();
    let transports = Transports::new(&devices, &variables, &Options::default());
    transports.to_text();
    transports.to_json();
    for entry in transports.entries().iter().take(3) {
        let _ = transports.switch(&entry.transport, &entry.device, !entry.enabled);
    }
});
