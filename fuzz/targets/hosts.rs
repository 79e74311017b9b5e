//! Host lists, host files, schedulers' allocations, CPU lists and the values of flags.
#![no_main]

use rankplan_core::hosts::{HostList, Hosts};
use rankplan_core::plan::{Distribution, GpusPerRank, Reserve};
use rankplan_core::{CpuSet, launcher, ucx};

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
    let _ = (Hosts::parse(text), Hosts::parse_file(text));
    let variables = text.lines().filter_map(|line| line.split_once('=')).collect();
    let _ = Hosts::of_allocation(&variables, &|_| Ok(text.rsplit("\n\n").next().unwrap_or(text).to_owned()));
    let _ = (text.parse::<GpusPerRank>(), text.parse::<Distribution>(), text.parse::<Reserve>());
    let _ = (text.parse::<launcher::Version>(), text.parse::<ucx::Version>());
});
