//! Host lists, host files and CPU lists.
#![no_main]

use rankplan_core::CpuSet;
use rankplan_core::hosts::{HostList, Hosts};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(cpus) = text.parse::<CpuSet>() {
        assert_eq!(CpuSet::from_mask(&cpus.to_mask()), Ok(cpus));
    }
    let _ = CpuSet::from_mask(text);
    if let Ok(list) = HostList::parse(text)
        && list.count() < 2000
    {
        let folded = HostList::parse(&list.folded()).unwrap();
        assert_eq!((folded.count(), folded.folded()), (list.count(), list.folded()));
    }
    let _ = Hosts::parse_file(text);
});
