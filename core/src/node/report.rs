//! A node as tables.

use std::collections::{BTreeMap, BTreeSet};

use super::{Core, NicKind, Node};
use crate::text::ranges;
use crate::{CpuSet, Report, Table};

impl Node {
    /// The node as tables, with where its facts came from and what was assumed.
    pub fn report(&self) -> Report {
        let mut report = Report::default();
        report.table(self.overview());
        report.table(self.numa_table());
        report.table(self.gpu_table());
        report.table(self.nic_table());
        report.findings(&self.0.findings);
        report
    }

    fn overview(&self) -> Table {
        let node = &self.0;
        let mut table = Table::new("Node", ["Item", "Value"]);
        for (item, value) in [
            ("Machine", node.name.clone().unwrap_or_default()),
            ("Host", node.host.clone().unwrap_or_default()),
            ("Processor", node.cpu_model.clone().unwrap_or_default()),
            ("Usable shape", self.summary()),
            ("Usable CPUs", self.usable_cpus().to_string()),
            ("Reserved CPUs", self.reserved_cpus().to_string()),
            ("Source", node.sources.join("\n")),
        ] {
            if !value.is_empty() {
                table.push([item, &value]);
            }
        }
        table
    }

    fn numa_table(&self) -> Table {
        let mut groups: BTreeMap<(u32, Option<u32>), Vec<&Core>> = BTreeMap::new();
        for core in self.cores() {
            groups.entry((core.package, core.numa)).or_default().push(core);
        }
        let header = ["Socket", "NUMA node", "Cores", "L3 groups", "OS CPUs", "Memory"];
        let mut table = Table::new("Usable cores", header);
        for (&(package, numa), cores) in &groups {
            let caches: BTreeSet<u32> = cores.iter().filter_map(|core| core.l3).collect();
            let memory = self
                .0
                .numa_nodes
                .iter()
                .find(|node| Some(node.id) == numa)
                .and_then(|node| node.memory_bytes);
            table.push([
                package.to_string(),
                shown(numa),
                cores.len().to_string(),
                shown(Some(caches.len()).filter(|&count| count > 0)),
                cores.iter().map(|core| &core.cpus).collect::<CpuSet>().to_string(),
                shown(memory.map(gibibytes)),
            ]);
        }
        let ids = self.0.numa_nodes.iter().map(|node| node.id);
        let without_cores = ranges(ids.filter(|&id| groups.keys().all(|&(_, numa)| numa != Some(id))));
        if !without_cores.is_empty() {
            table.push(["", &without_cores, "0", "", "", ""]);
        }
        table.without_empty_columns()
    }

    fn gpu_table(&self) -> Table {
        let mut table = Table::new("GPUs", ["GPU", "Model", "PCI address", "NUMA node", "Local CPUs"]);
        for gpu in self.gpus() {
            let numa = ranges(self.numa_nodes_of(&gpu.cpus));
            table.push([
                gpu.index.to_string(),
                shown(gpu.model.as_ref()),
                shown(gpu.pci),
                numa,
                gpu.cpus.to_string(),
            ]);
        }
        table.without_empty_columns()
    }

    fn nic_table(&self) -> Table {
        let mut table =
            Table::new("NICs", ["NIC", "Kind", "State", "PCI address", "NUMA node", "Local CPUs"]);
        for nic in self.nics() {
            let kind = match nic.kind {
                NicKind::Net => "interface",
                NicKind::Rdma => "RDMA",
                NicKind::Slingshot => "Slingshot",
            };
            let state = shown(nic.up.map(|up| if up { "up" } else { "down" }));
            let numa = ranges(self.numa_nodes_of(&nic.cpus));
            table.push([&nic.name, kind, &state, &shown(nic.pci), &numa, &nic.cpus.to_string()]);
        }
        table.without_empty_columns()
    }
}

fn shown(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

pub(super) fn gibibytes(bytes: u64) -> String {
    format!("{:.0} GiB", bytes as f64 / f64::from(1 << 30))
}

pub(super) fn speed(mbps: u32) -> String {
    format!("{} Gb/s", f64::from(mbps) / 1000.0)
}
