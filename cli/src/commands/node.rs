//! `rankplan node`.

use rankplan_core::{Result, node};

use super::Outcome;
use crate::node_source;
use crate::output::ReportFlags;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  rankplan node frontier\n  (lscpu; nvidia-smi topo -m) | rankplan node - --format json -o node.json"
)]
pub struct Node {
    /// A preset, a file, or a shape such as sockets=2,cores=44,threads=4,gpus=6
    ///
    /// A file may hold a probe, hwloc's or NCCL's XML, or the output of lscpu, numactl -H, nvidia-smi topo -m,
    /// nvidia-smi -L or rocm-smi --showtopo. Several sources of one machine are merged; - is standard input.
    #[arg(value_name = "SOURCE")]
    sources: Vec<String>,

    #[command(flatten)]
    output: ReportFlags,
}

impl Node {
    pub fn run(self) -> Result<Outcome> {
        if self.sources.is_empty() {
            self.output.show(node::presets_report, node::presets_json)?;
        } else {
            let node = node_source::merge(&self.sources)?;
            self.output.show(|| node.report(), || node.to_json())?;
        }
        Ok(Outcome::Done)
    }
}
