//! Which GPUs the selecting variables leave to a process.

use crate::env::Variables;
use crate::node::caveats::GPUS_HIDDEN;
use crate::node::{Description, Gpu, GpuVendor};
use crate::text::ranges;

pub(super) fn add(node: &mut Description, variables: &Variables) {
    let set = |name: &'static str| variables.get(name).map(|list| (name, list));
    // HIP chooses among the GPUs that ROCr has left, and takes CUDA's variable where its own is not set.
    let filters = match node.gpus.first().and_then(|gpu| gpu.vendor) {
        Some(GpuVendor::Amd) => {
            [set("ROCR_VISIBLE_DEVICES"), set("HIP_VISIBLE_DEVICES").or(set("CUDA_VISIBLE_DEVICES"))]
        }
        Some(GpuVendor::Nvidia) => [set("CUDA_VISIBLE_DEVICES"), None],
        None => return,
    };
    // CUDA counts only the GPUs that work. ROCm counts partitions, as the GPUs' own numbers do.
    let numbered = node
        .gpus
        .iter()
        .zip(0..)
        .map(|(gpu, place)| (if gpu.vendor == Some(GpuVendor::Amd) { gpu.index.0 } else { place }, gpu));
    let mut visible: Vec<(u32, &Gpu)> = numbered.collect();
    let mut names = Vec::new();
    for (name, list) in filters.into_iter().flatten() {
        visible = (0..).zip(select(&visible, list)).collect();
        names.push(name);
    }
    if names.is_empty() {
        return;
    }
    let indexes: Vec<_> = visible.iter().map(|(_, gpu)| gpu.index).collect();
    if !indexes.iter().eq(node.gpus.iter().map(|gpu| &gpu.index)) {
        let seen = if indexes.is_empty() {
            "no GPU".to_owned()
        } else {
            format!("GPU {}", ranges(indexes.iter().map(|index| index.0)))
        };
        let message = format!(
            "under {}, this process sees {seen}; all {} are described",
            names.join(" and "),
            node.gpus.len()
        );
        let finding = GPUS_HIDDEN
            .finding(message)
            .with_hint("if the others belong to another job, keep the plan off them");
        node.findings.push(names.into_iter().fold(finding, |finding, name| finding.with_variable(name)));
    }
    node.visible_gpus = Some(indexes);
}

/// The list ends at the first entry that names no GPU. Naming a whole GPU twice hides them all.
fn select<'a>(gpus: &[(u32, &'a Gpu)], list: &str) -> Vec<&'a Gpu> {
    let mut chosen: Vec<&Gpu> = Vec::new();
    for entry in list.split(',').map(str::trim) {
        let starts_with_entry = |uuid: &Option<String>| {
            entry.len() > 4 && uuid.as_ref().is_some_and(|uuid| uuid.starts_with(entry))
        };
        let mut named = gpus.iter().filter(|(number, gpu)| {
            entry.parse() == Ok(*number)
                || starts_with_entry(&gpu.uuid)
                || gpu.mig_slices.iter().any(|slice| starts_with_entry(&slice.uuid))
        });
        let (Some(&(_, gpu)), None) = (named.next(), named.next()) else { break };
        if !chosen.iter().any(|earlier| earlier.index == gpu.index) {
            chosen.push(gpu);
        } else if !entry.starts_with("MIG-") {
            return Vec::new();
        }
    }
    chosen
}
